#include "server/store/scan.h"

#include <string>

#include "server/store/results.h"
#include "server/store/selector_sql.h"

namespace fleetmark {

absl::Status ScanResults(Database& db, const Selector& selector,
                         absl::FunctionRef<bool(v1::Result& result)> visit, ScanOrder order) {
  const std::string way = order == ScanOrder::kNewestFirst ? " DESC" : "";
  const Condition condition = SelectorCondition(selector);
  Query query = db.Select(SelectResults(false) + "WHERE " + condition.sql + " ORDER BY " +
                          (selector.jobs.size() == 1 ? "sequence" : "time" + way + ", id") + way);
  condition.BindTo(query);
  while (query.Next()) {
    v1::Result result;
    ReadResult(query, result);
    if (!visit(result)) break;
  }
  return query.status();
}

}  // namespace fleetmark
