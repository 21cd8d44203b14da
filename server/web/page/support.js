// What runs where: kernel by backend by model.

/** @param {SupportCell} cell */
function supportState(cell) {
  if (cell.failed > 0) return "fail";
  if (cell.passed > 0) return "pass";
  return cell.imported > 0 ? "imported" : "unsupported";
}

/** @type {TableColumn<SupportCell>[]} */
const SUPPORT_COLUMNS = [
  { key: "kernel", title: "Kernel", value: (cell) => cell.kernel },
  { key: "backend", title: "Backend", value: (cell) => cell.backend },
  { key: "model", title: "Model", value: (cell) => cell.model },
  { key: "state", title: "State", value: supportState, show: (cell) => badge(supportState(cell)) },
  { key: "passed", value: (cell) => cell.passed },
  { key: "failed", value: (cell) => cell.failed },
  { key: "unsupported", value: (cell) => cell.unsupported },
  { key: "imported", value: (cell) => cell.imported },
  { key: "precisions", value: (cell) => joined(cell.precisions) },
  { key: "reason", title: "Why", kind: "prose", value: (cell) => cell.reason },
];

/** @param {SupportCell | undefined} cell */
function supportCell(cell) {
  if (!cell) return el("td", { className: "untried", title: "never tried" }, "–");
  const failures = cell.failed > 0 && `${cell.failed} of ${cell.failed + cell.passed} points`;
  const detail = el("small", {}, failures || joined(cell.precisions));
  return el("td", { title: cell.reason }, badge(supportState(cell)), detail);
}

/** @param {SupportCell[]} cells */
function supportMatrix(cells) {
  const models = [...groupBy(cells, (cell) => cell.model)]
    .map(([model, own]) => ({ model, backends: distinct(own.map((cell) => cell.backend)).sort() }))
    .sort((a, b) => a.model.localeCompare(b.model));
  const lanes = models.flatMap(({ model, backends }) =>
    backends.map((backend) => [model, backend]),
  );
  const modelHeadings = models.map(({ model, backends }) =>
    el("th", { colSpan: backends.length, className: "model" }, model || "unknown model"),
  );
  const head = el(
    "thead",
    {},
    el("tr", {}, el("th", { rowSpan: 2 }, "Kernel"), modelHeadings),
    el(
      "tr",
      {},
      lanes.map(([, backend]) => el("th", {}, backend || "no backend")),
    ),
  );
  const rows = [...groupBy(cells, (cell) => cell.kernel)].map(([kernel, own]) => {
    const found = lanes.map(([model, backend]) =>
      own.find((cell) => cell.model === model && cell.backend === backend),
    );
    return el("tr", {}, el("th", { scope: "row" }, kernel), found.map(supportCell));
  });
  return box("scroll", el("table", { className: "matrix" }, head, el("tbody", {}, rows)));
}

/** @param {Route} route @returns {Promise<View>} */
async function supportView(route) {
  const { cells } = await ask("support", ...route.selectors);
  const csv = csvButton("support", SUPPORT_COLUMNS, cells);
  const head = titleBar("Support", selectorForm(route, false), csv);
  if (cells.length === 0) return { content: [head, nothingHere(route, "selftest")] };
  const explained = ["fail", "unsupported"].flatMap((state) =>
    cells.filter((cell) => supportState(cell) === state),
  );
  return {
    content: [
      head,
      supportMatrix(cells),
      remark("From each device's latest results. benchctl submit --suite selftest fills the gaps."),
      explained.length > 0 && section("Why", dataTable(SUPPORT_COLUMNS, explained, 20)),
    ],
  };
}
