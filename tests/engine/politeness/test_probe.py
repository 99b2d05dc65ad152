from crawler.engine.politeness.probe import Server


def test_one_urls_errors_are_no_strain_but_draw_a_probe():
    server = Server()
    assert [server.count_error("/a") for _ in range(3)] == [False] * 3
    assert server.needs_probe


def test_a_run_of_errors_is_strain_until_a_probe_is_served():
    server = Server()
    assert [server.count_error(url) for url in "abc"] == [False, True, True]
    server.pass_probe(by_good_page=False)
    assert not server.needs_probe and not server.count_error("d")


def test_robots_txt_excuses_only_a_short_run():
    server = Server()
    for number in range(20):
        server.count_error(str(number))
    server.pass_probe(by_good_page=False)
    assert server.count_error("next")
    server.pass_probe(by_good_page=True)
    assert not server.count_error("last")
