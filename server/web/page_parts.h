// The files that make the page, which embed.cmake turns into constants.
#ifndef FLEETMARK_SERVER_WEB_PAGE_PARTS_H_
#define FLEETMARK_SERVER_WEB_PAGE_PARTS_H_

namespace fleetmark {

extern const char kPageMarkup[];
extern const char kPageStyle[];
extern const char kPageScript[];
extern const char kChartLibrary[];

}  // namespace fleetmark

#endif  // FLEETMARK_SERVER_WEB_PAGE_PARTS_H_
