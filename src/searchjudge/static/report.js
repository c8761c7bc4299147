// A report: the Results view, with all its data in the file.

import { $, dialog } from "./dom.js";
import { QueryList, queryName } from "./queries.js";
import { enliven, frozenRankings, prepareToPrint } from "./results.js";

const frozen = JSON.parse($("#data").textContent);
const openQuery = (id) => dialog(queryName(frozen, frozen.ids.indexOf(id)), [frozenRankings(frozen, id)], "broad");

enliven($("main"), frozen, new QueryList(openQuery), openQuery);
prepareToPrint($("main"), frozen);
