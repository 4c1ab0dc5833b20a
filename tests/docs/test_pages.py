"""Every page is legible and whole at a phone's width and a laptop's. survey.js does the looking."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

SURVEY = Path(__file__).with_name("survey.js").read_text("utf-8")
RAW = re.compile(r"\\[a-zA-Z]{2,}|\$\S|\{\{ |\[\[[a-z-]+[]|]|^///|\*\*\w+\*\*", re.MULTILINE)


def faults_of(folder, tab):
    """Open every page at each width, and list what is wrong."""
    faults, ids, links = [], {}, set()
    for path in sorted(folder.rglob("*.html")):
        address = "/" + path.relative_to(folder).as_posix().removesuffix("index.html")
        tab.goto(address)
        for width in (390, 1440, 1280):
            tab.set_viewport_size({"width": width, "height": 900})
            page = tab.evaluate(SURVEY)
            faults += [f"{fault} in {address} at {width}" for fault in page["faults"]]
        faults += [f"raw markup: {raw} in {address}" for raw in RAW.findall(page["prose"])]
        ids[address] = set(page["ids"])
        links |= {(address, link) for link in page["links"] if link.startswith(tab.home)}
    for address, link in sorted(links):
        _, _, target, _, anchor = urlsplit(unquote(link))
        exists = target in ids or (folder / target.lstrip("/")).is_file()
        if not (anchor in ids.get(target, ()) if anchor else exists):
            faults.append(f"dead link: {link} in {address}")
    return faults + tab.faults


def test_every_page(site, visit):
    faults = faults_of(site, visit(""))
    assert not faults, "\n".join(faults)


def test_each_kind_of_fault_is_seen(tmp_path, visit):
    (tmp_path / "index.html").touch()
    tab = visit("", folder=tmp_path)
    another_origin = tab.home.replace("127.0.0.1", "localhost")
    (tmp_path / "bad.html").write_text(
        rf"""<img src="{another_origin}a.png"><script>missing()</script><article>
        <p id="a" style="width: 500px">\alpha</p><a id="a" href="#nowhere"></a>
        <pre><code style="display: block; overflow: auto; font-size: 10px">{"x" * 99}</code></pre>
        <section class="claim"><div>Above</div><aside>Below</aside></section>
        <div class="drawing"><svg><text y="20">10</text><text y="24">20</text></svg></div>"""
    )
    assert {fault.partition(":")[0] for fault in faults_of(tmp_path, tab)} == {
        "code not beside its claim",
        "console error",
        "cut off with no sign",
        "dead link",
        "id used twice",
        "labels collide",
        "listing does not wrap",
        "outside request",
        "raw markup",
        "script error",
        "sideways scroll",
        "small type",
    }
