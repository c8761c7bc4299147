"""One small study, and the many ways in which students lay it out."""

import csv
from dataclasses import dataclass

import openpyxl
from openpyxl.styles import Font, PatternFill

SHAPES = ("long", "side", "blocks", "sheets", "sheets of blocks", "files", "a file each")
MARKS = (("yes", "no"), (1, 0), ("R", "N"), ("x", None), ("✓", "✗"), ("✓", None), "colour")


@dataclass
class Study:
    engines: list
    queries: list
    results: dict  # (engine, query): [url]
    relevant: set

    @classmethod
    def random(cls, rng):
        engines = rng.choice(
            [["Google", "Bing"], ["Google", "DuckDuckGo", "Yahoo"], ["Engine A", "Engine B"], ["Alpha", "Beta"]]
        )
        queries = rng.choice([["Q1", "Q2"], ["Query 1", "Query 2", "Query 3"], ["coral reefs", "cheap laptops"]])
        results, relevant, depth = {}, set(), rng.choice([6, 10, 20])
        for at, query in enumerate(queries):
            pages = [f"https://site{number}.example.org/{at}" for number in range(depth * 3 // 2)]
            relevant |= set(rng.sample(pages, len(pages) // 2))
            results |= {(engine, query): rng.sample(pages, depth) for engine in engines}
        return cls(engines, queries, results, relevant)

    def means(self):
        """P@5 and recall against the pool, by counting."""
        found = {key: [url in self.relevant for url in urls] for key, urls in self.results.items()}
        pool = {
            query: self.relevant & {url for engine in self.engines for url in self.results[engine, query]}
            for query in self.queries
        }
        return {
            engine: {
                "P@5": sum(sum(found[engine, query][:5]) / 5 for query in self.queries) / len(self.queries),
                "R": sum(sum(found[engine, query]) / len(pool[query]) for query in self.queries) / len(self.queries),
            }
            for engine in self.engines
        }


@dataclass
class Result:
    url: str


class Layout:
    def __init__(self, study, rng):
        self.study, self.rng = study, rng
        self.shape, self.marks = rng.choice(SHAPES), rng.choice(MARKS)
        self.links = rng.choice(["plain", "plain", "titles", "formulas"])
        self.has_ranks, self.has_totals, self.has_title = rng.random() < 0.7, rng.random() < 0.4, rng.random() < 0.4
        self.names = rng.choice(["above", "in", "as header"])
        self.url, self.mark = rng.choice(["URL", "Link"]), rng.choice(["Relevant", "Relevant?", "Rel"])
        self.is_csv = self.marks != "colour" and self.links == "plain" and rng.random() < 0.4
        self.margin = rng.choice([0, 0, 1])

    def __repr__(self):
        return repr({name: each for name, each in vars(self).items() if name not in ("study", "rng")})

    def _header(self, url=None, mark=None):
        return [url or self.url, *([] if self.marks == "colour" else [mark or self.mark])]

    def _cells(self, url):
        return [Result(url), *([] if self.marks == "colour" else [self.marks[url not in self.study.relevant]])]

    def _table(self, lists, headers, named=()):
        """Lists side by side. `named` are columns that come first, as (header, value)."""
        first = [header for header, _ in named] + ["Rank"] * self.has_ranks
        rows = [first + headers]
        for rank, urls in enumerate(zip(*lists, strict=True), 1):
            rows.append(
                [value for _, value in named]
                + [rank] * self.has_ranks
                + [cell for url in urls for cell in self._cells(url)]
            )
        if self.has_totals and (self.marks != "colour" or first):
            counts = [sum(url in self.study.relevant for url in urls) for urls in lists]
            sums = [cell for count in counts for cell in ([count] if self.marks == "colour" else [None, count])]
            rows.append([None] * len(first) + sums)
            rows[-1][0] = "Total"
        return rows

    def _one(self, engine, query, named=()):
        return self._table([self.study.results[engine, query]], self._header(), named)

    def _side(self, query):
        engines = self.study.engines
        lists = [self.study.results[engine, query] for engine in engines]
        if self.names == "above":
            above = [None] * self.has_ranks + [
                cell for engine in engines for cell in [engine, None][: len(self._header())]
            ]
            return [above, *self._table(lists, self._header() * len(engines))]
        headers = (
            self._header(f"{each} {self.url}", f"{each} {self.mark}") if self.names == "in" else self._header(each)
            for each in engines
        )
        return self._table(lists, [cell for header in headers for cell in header])

    def _long(self, engines, named):
        tables = [
            self._one(engine, query, [("Engine", engine), ("Query", query)][named:])
            for engine in engines
            for query in self.study.queries
        ]
        return [tables[0][0], *(row for table in tables for row in table[1:])]

    def files(self):
        """{file: {sheet: rows}}."""
        engines, queries = self.study.engines, self.study.queries
        pairs = [(engine, query) for engine in engines for query in queries]
        if self.shape == "long":
            return {"results": {"Sheet1": self._long(engines, 0)}}
        if self.shape == "side":
            if self.is_csv:
                return {
                    "results": {"": [row for query in queries for row in [[f"Query: {query}"], *self._side(query), []]]}
                }
            return {"results": {query: self._side(query) for query in queries}}
        if self.shape == "files":
            return {engine: {"Sheet1": self._long([engine], 1)} for engine in engines}
        if self.shape == "a file each":
            return {f"{engine} - {query}": {"Sheet1": self._one(engine, query)} for engine, query in pairs}
        if self.shape == "blocks" or self.is_csv:
            blocks = ([[f"{engine} - {query}"], *self._one(engine, query), []] for engine, query in pairs)
            return {"results": {"Sheet1": [row for block in blocks for row in block]}}
        if self.shape == "sheets":
            return {"results": {f"{engine} {query}": self._one(engine, query) for engine, query in pairs}}
        return {
            "results": {
                query: [row for engine in engines for row in [[engine], *self._one(engine, query), []]]
                for query in queries
            }
        }

    def save(self, folder):
        paths = []
        for name, sheets in self.files().items():
            title = [["Information retrieval, exercise 2"], []] * self.has_title
            sheets = {sheet: [[None] * self.margin + row for row in title + rows] for sheet, rows in sheets.items()}
            paths.append(folder / f"{name}.{'csv' if self.is_csv else 'xlsx'}")
            (self._save_text if self.is_csv else self._save_workbook)(paths[-1], sheets)
        return paths

    def _save_text(self, path, sheets):
        (rows,) = sheets.values()
        width = max(map(len, rows))
        with path.open("w", newline="", encoding="utf-8") as file:
            padded = ([getattr(cell, "url", cell) for cell in row] + [None] * (width - len(row)) for row in rows)
            csv.writer(file).writerows(padded)

    def _save_workbook(self, path, sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for line, row in enumerate(rows, 1):
                for column, value in enumerate(row, 1):
                    self._put(sheet.cell(line, column), value)
        book.save(path)

    def _put(self, cell, value):
        if not isinstance(value, Result):
            cell.value = value
            if value in (self.url, "Rank"):
                cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="DDEBF7")
            return
        title = self.rng.choice(["Home", "An overview", "Ten things to know"])
        cell.value = {"plain": value.url, "titles": title, "formulas": f'=HYPERLINK("{value.url}","{title}")'}[
            self.links
        ]
        cell.hyperlink = value.url if self.links == "titles" else None
        if self.marks == "colour" and value.url in self.study.relevant:
            cell.fill = PatternFill("solid", fgColor="FFFF00")
