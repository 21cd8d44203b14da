// The one HTML page that is both the dashboard and a report. Its parts are in page/.
#pragma once

#include <string>

namespace fleetmark {

// Without `answers` the page asks its server. A report's are a JSON object, as source.js reads it.
std::string MakePage(const std::string& answers = "");

// Lets only the page's own script and style run, and lets it reach only its own server.
std::string ContentSecurityPolicy();

}  // namespace fleetmark
