"""The script that writes a page down as it is shown, given the URL that it is recorded under."""

SNAPSHOT = """url => {
    // No script runs in this document, and nothing is loaded.
    const inert = document.implementation.createHTMLDocument();
    // A web component's content is in its shadow root, which the page's own HTML leaves out.
    const copy = node => {
        if (node.localName === "slot" && node.getRootNode() !== document)
            return node.assignedNodes({flatten: true}).flatMap(copy);
        const twin = inert.importNode(node);
        for (const child of (node.shadowRoot ?? node).childNodes)
            for (const each of copy(child)) twin.append(each);
        return [twin];
    };
    const [root] = copy(document.documentElement);
    // These would be read as markup, or as the encoding, when the copy is parsed.
    root.querySelectorAll("noscript, meta[charset], meta[http-equiv=content-type i]")
        .forEach(each => each.remove());
    const head = root.querySelector("head");
    // A router may have changed the address that relative links start from.
    if (location.pathname !== new URL(url).pathname && !root.querySelector("base[href]"))
        head?.insertAdjacentElement("afterbegin", inert.createElement("base"))
            .setAttribute("href", location.href);
    head?.insertAdjacentElement("afterbegin", inert.createElement("meta"))
        .setAttribute("charset", "utf-8");
    inert.documentElement.replaceWith(root);
    return "<!doctype html>" + root.outerHTML;
}"""
