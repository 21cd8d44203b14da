// The files that make the page, which embed.cmake turns into constants.
#pragma once

namespace fleetmark {

extern const char kPageMarkup[];
extern const char kPageStyle[];
extern const char kPageScript[];
extern const char kChartLibrary[];

}  // namespace fleetmark
