"""A toy shop, to try searchjudge without an engine or assessors of your own.

shop.py serve      answer searches on port 8808, by description (/old) or by title (/new)
shop.py fill FILE  fill in a sheet's grades by rule, standing in for a person
"""

import csv
import json
import random
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from urllib.parse import parse_qs, urlsplit

COLOURS = ["red", "blue", "green", "black", "yellow"]
KINDS = ["boots", "jacket", "scarf", "backpack", "hat", "gloves"]
CLOTHS = ["wool", "canvas", "leather", "cotton", "fleece", "denim", "felt", "nylon"]
SIZES = ["small", "medium", "large"]
PRODUCTS = [
    {
        "id": f"p{number}",
        "title": f"{colour.title()} {cloth} {kind} in {size}",
        "text": f"{kind.title()} of {cloth}, dyed {colour}. "
        + f"Goes well with something {COLOURS[number % 5]}." * (number % 3 == 0),
    }
    for number, (colour, kind, cloth, size) in enumerate(product(COLOURS, KINDS, CLOTHS, SIZES))
]


def search(query, field):
    def score(item):
        words = re.findall(r"\w+", item[field].lower())
        return sum(word in words for word in query.split()) + random.Random(f"{item['id']} {query} {field}").random()

    return sorted(PRODUCTS, key=score, reverse=True)[:20]


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        found = search(parse_qs(address.query)["q"][0], "title" if address.path == "/new" else "text")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"products": found}).encode())

    def log_message(self, *_):
        pass


def fill(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        (colour, kind), title = row["query"].split(), row["title"].lower().split()
        row["grade"] = (kind in title) * (1 + (colour in title))
    with open(path, "w", newline="", encoding="utf-8") as file:
        sheet = csv.DictWriter(file, list(rows[0]))
        sheet.writeheader()
        sheet.writerows(rows)


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        ThreadingHTTPServer.request_queue_size = 64
        ThreadingHTTPServer(("127.0.0.1", 8808), Shop).serve_forever()
    elif sys.argv[1:2] == ["fill"]:
        fill(sys.argv[2])
    else:
        sys.exit(__doc__)
