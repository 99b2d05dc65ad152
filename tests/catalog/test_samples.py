from crawler.catalog.progress import Sample, read_samples, write_samples


def test_a_passes_samples_come_back_in_order_with_their_time(db):
    given = [Sample(1, 9, "a.example", 0.25, 1.5, None), Sample(2, 8, None, None, None, "429")]
    before = db.now()
    write_samples(db, 1, given)
    write_samples(db, 2, given[:1])
    found = read_samples(db, 1)
    assert [sample._replace(at=0.0) for sample in found] == given
    assert before <= found[0].at <= found[1].at <= db.now()
