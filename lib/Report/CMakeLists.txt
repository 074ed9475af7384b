ebb_add_library(EbbReport
  FitReport.cpp
  HTML/Markup.cpp
  HTML/ReportPage.cpp
  PeakReport.cpp
  TradeoffReport.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbFit)
