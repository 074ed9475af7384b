ebb_add_library(EbbReport
  Advice.cpp
  Attribution.cpp
  Findings.cpp
  FitReport.cpp
  HTML/CurveCharts.cpp
  HTML/Markup.cpp
  HTML/ReportPage.cpp
  Measured.cpp
  NameTree.cpp
  PeakReport.cpp
  TradeoffReport.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbFit)
