"""A report as its reader sees it."""

from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import shadowcat


class Report(HTMLParser):
    """`tables` holds rows of cell texts, and `pictures` the texts in each plot."""

    def __init__(self, result, folder):
        super().__init__()
        self.path = folder / "report.html"
        shadowcat.write_report(result, self.path)
        self.html = self.path.read_text("utf-8")
        self.tags, self.texts, self.sections, self.tables, self.pictures = [], [], [], [], []
        self._in_cell = False
        self.feed(self.html)
        self.text = "\n".join(self.texts)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, attributes := dict(attrs)))
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
            self._in_cell = True
        elif tag == "img":
            self.pictures.append(texts_of(b64decode(attributes["src"].partition(",")[2])))

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self._in_cell:
            self.tables[-1][-1][-1] += data
        if data.strip() and self.lasttag != "style":
            self.texts.append(data.strip())
            self.sections += [data] if self.lasttag == "h2" else []

    def table(self, heading):
        """The rows of the first table with that column, by heading."""
        headings, *rows = next(table for table in self.tables if heading in table[0])
        return [dict(zip(headings, row, strict=True)) for row in rows]

    @property
    def tone(self):
        classes = (attributes.get("class", "") for _, attributes in self.tags)
        return next(name for name in classes if name.startswith("finding")).split()[1]

    @property
    def addresses(self):
        return [v for _, a in self.tags for k, v in a.items() if k in ("src", "href", "srcset")]


def texts_of(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]
