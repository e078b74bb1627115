add_executable(gazette_tests
  archive_test.cc article_test.cc index_test.cc issue_test.cc mailbox_test.cc markup_test.cc schedule_test.cc
  script_test.cc)
target_link_libraries(gazette_tests PRIVATE gazette gmock)

foreach(suite Archive Article Index Issue Mailbox Markup Schedule Script)
  add_test(NAME ${suite}
    COMMAND gazette_tests --gtest_filter=${suite}Test.*
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
