add_library(gazette STATIC archive.cc article.cc frame.cc index.cc mailbox.cc markup.cc schedule.cc script.cc)
target_include_directories(gazette PUBLIC .)
target_link_libraries(gazette PRIVATE cmark jansson lua yaml zlib)
