"""A Sphinx extension that offers each chapter as a notebook, from a bar under its title."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.errors import SphinxError

from tools.check_downloads import check_downloads
from tools.downloads import ARCHIVE, FOLDER, NOTEBOOKS, write_downloads
from tools.edition import Edition, current_edition
from tools.library_wheel import DownloadError
from tools.sphinx_handouts import slides_file

GUIDE = "docs/running"
NEW_TAB = 'target="_blank" rel="noopener"'

IN_COLAB = (
    "<p><strong>In your browser,</strong> choose Open in Colab, and then Runtime → Run all. "
    "You need a Google account, and no GPU.</p>"
)
ON_A_COMPUTER = "<p><strong>On your computer,</strong> with Python 3.11 or later:</p>"
DOWNLOAD = "Download the notebook."
DOWNLOAD_BOTH = (
    "Download the notebook and the library into one folder, and keep their file names."
)
START_JUPYTER = """Open a terminal in the notebook's folder, and start JupyterLab.
<pre>python3 -m venv .venv
source .venv/bin/activate
pip install jupyterlab
jupyter lab {name}</pre>
On Windows, the first two lines are <code>py -m venv .venv</code> and
<code>.venv\\Scripts\\activate</code>."""
RUN_CELLS = (
    "Choose Run → Run All Cells. The first cell installs {library} and the packages that it "
    "needs, which takes a few minutes the first time."
)
UPLOAD_TO_COLAB = (
    "<p><strong>In Google Colab,</strong> open the notebook with File → Upload notebook. "
    "Upload {library} in the Files panel, and choose Runtime → Run all.</p>"
)
EVERY_NOTEBOOK = (
    'One <a href="{archive}" download>zip file</a> holds every notebook and the library.'
)
MORE_HELP = '<a href="{guide}">Running a chapter</a> has other ways, and help with errors.'


class LaunchError(SphinxError):
    category = "Download error"


def setup(app: Sphinx) -> dict[str, Any]:
    launcher = Launcher()
    app.connect("config-inited", _turn_off_the_themes_buttons)
    app.connect("env-updated", launcher.write)
    app.connect("html-page-context", launcher.add_bar)
    app.connect("build-finished", launcher.check, priority=900)
    app.add_css_file("launch.css", priority=890)
    app.add_js_file("launch.js", loading_method="defer")
    return {"parallel_read_safe": True}


def _turn_off_the_themes_buttons(app: Sphinx, config: Config) -> None:
    """They lead to the notebooks' sources, which do not know where the library is."""
    config.html_copy_source = False
    config.html_theme_options.update(use_download_button=False, launch_buttons={})


@dataclass
class Launcher:
    """What one build offers. `wheel` stays None if it is not a build of the site."""

    edition: Edition = field(default_factory=Edition)
    pages: list[str] = field(default_factory=list)
    wheel: Path | None = None

    def write(self, app: Sphinx, env: BuildEnvironment) -> None:
        if app.builder.name != "html":
            return
        root, site = Path(app.srcdir), Path(app.outdir)
        shutil.rmtree(site / "_sources", ignore_errors=True)  # an older build may have left it
        self.pages = [p for p in env.found_docs if Path(env.doc2path(p)).suffix == ".ipynb"]
        try:
            self.edition = current_edition(root)
            self.wheel = write_downloads(
                root, site, self.pages, self.edition, app.config.show_solutions
            )
        except (DownloadError, ValueError) as error:
            raise LaunchError(str(error)) from None

    def check(self, app: Sphinx, failure: Exception | None) -> None:
        if failure or not self.wheel:
            return
        root, site = Path(app.srcdir), Path(app.outdir)
        try:
            check_downloads(root, site, self.pages, self.edition, self.wheel)
        except DownloadError as error:
            raise LaunchError(str(error)) from None

    def add_bar(
        self, app: Sphinx, page: str, template: str, context: dict[str, Any], document: Any
    ) -> None:
        """It is added to the finished HTML, which keeps it out of the search index."""
        if not self.wheel or page not in self.pages:
            return

        def url(file: str) -> str:
            return escape(context["pathto"](file, True))

        wheel = url(f"{FOLDER}/{self.wheel.name}")
        slides = slides_file(Path(app.srcdir), page)
        parts = [
            *self._buttons(page, url, wheel),
            button("Slides", "chalkboard", url(slides)) if slides else "",
            self._instructions(page, url, wheel, GUIDE in app.env.found_docs),
        ]
        bar = f'<div class="rlbook-launch">{"".join(parts)}</div>'
        before, title_end, after = context["body"].partition("</h1>")
        context["body"] = f"{before}{title_end}\n{bar}{after}"

    def _buttons(self, page: str, url: Callable[[str], str], wheel: str) -> list[str]:
        buttons = []
        if colab := self.edition.colab_url(page):
            buttons.append(button("Open in Colab", "play", escape(colab), NEW_TAB))
        notebook = url(f"{NOTEBOOKS}/{page}.ipynb")
        buttons.append(button("Download notebook", "download", notebook, "download"))
        if not self.edition.site:
            buttons.append(button("Download library", "cube", wheel, "download"))
        return buttons

    def _instructions(
        self, page: str, url: Callable[[str], str], wheel: str, has_guide: bool
    ) -> str:
        name, colab = f"{Path(page).name}.ipynb", self.edition.colab_url(page)
        library = f'<a href="{wheel}" download>the library</a>'
        words = {"name": escape(name), "library": library}
        steps = [DOWNLOAD if self.edition.site else DOWNLOAD_BOTH, START_JUPYTER, RUN_CELLS]
        parts = [
            IN_COLAB if colab else "",
            ON_A_COMPUTER,
            "<ol>" + "".join(f"<li>{step.format(**words)}</li>" for step in steps) + "</ol>",
            "" if colab else UPLOAD_TO_COLAB.format(**words),
        ]
        more = []
        if len(self.pages) > 1:
            more.append(EVERY_NOTEBOOK.format(archive=url(ARCHIVE), **words))
        if has_guide:
            more.append(MORE_HELP.format(guide=url(f"{GUIDE}.html")))
        if more:
            parts.append(f"<p>{' '.join(more)}</p>")
        summary = "<summary>How to run it</summary>"
        return f'<details class="rlbook-how">{summary}<div>{"".join(parts)}</div></details>'


def button(label: str, icon: str, address: str, attributes: str = "") -> str:
    """`icon` is the name of one in Font Awesome, which the theme includes."""
    picture = f'<i class="fa-solid fa-{icon}" aria-hidden="true"></i>'
    return f'<a class="rlbook-button" href="{address}" {attributes}>{picture}{label}</a>'
