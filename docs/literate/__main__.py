"""Build one page, whatever the state of the others: `python -m docs.literate PAGE FOLDER`."""

import argparse
import logging
from pathlib import Path

from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort


def main() -> None:
    """Build the page strictly. Links to other pages are left for the full build to check."""
    parser = argparse.ArgumentParser(prog="python -m docs.literate", description=main.__doc__)
    parser.add_argument("page", type=Path, help="such as docs/book/margin.md")
    parser.add_argument("folder", type=Path, help="where to put the site; it is emptied first")
    arguments = parser.parse_args()
    if not arguments.page.is_file():
        parser.error(f"there is no page {arguments.page}")
    if any(arguments.folder.glob("*")) and not (arguments.folder / "sitemap.xml").exists():
        parser.error(f"{arguments.folder} holds something other than a built site")
    page = arguments.page.resolve().relative_to(Path("docs").resolve()).as_posix()
    logging.basicConfig(format="%(levelname)s: %(message)s")
    config = load_config(
        site_dir=str(arguments.folder.resolve()),
        strict=True,
        nav=[page],
        exclude_docs=f"*.md\n*.py\n__pycache__\n!/{page}",
        validation={"links": {"absolute_links": "relative_to_docs", "not_found": "info"}},
    )
    config.mdx_configs["docs.literate"] = {"only": page}
    config.plugins.on_startup(command="build", dirty=False)
    try:
        build(config)
    except Abort as error:
        raise SystemExit(error.message) from None


main()
