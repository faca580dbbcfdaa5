short_fits <- list(tsne = short_tsne, umap = short_umap)
endless_fits <- list(
  tsne = function(...) tsne(points, iterations = 1e9, ...),
  umap = function(...) umap(points, epochs = 1e9, ...)
)

for (method in names(short_fits)) {
  fit <- short_fits[[method]]

  test_that(paste(method, "gives logical, integer and double matrices one map, and leaves them alone"), {
    set.seed(1)
    flags <- matrix(runif(120L * 40L) < 0.5, 120L)
    expected <- fit(flags + 0)$layout
    for (x in list(flags, flags + 0L, flags + 0)) {
      expect_identical(fit(x)$layout, expected)
      expect_true(all(x == flags))
    }
  })

  test_that(paste(method, "locates a missing value, and counts copies"), {
    expect_error(fit(replace(points, cbind(7L, 3L), NA)), "x\\[7, 3\\]", class = "nearfold_data_error")
    expect_warning(fit(unname(points[c(1:150, rep(1L, 100L)), ])), "101 rows", class = "nearfold_warning")
  })

  test_that(paste(method, "repeats in forked children"), {
    skip_on_os("windows")
    expected <- fit(points)$layout
    children <- parallel::mclapply(1:2, function(child) fit(points)$layout, mc.cores = 2L)
    expect_identical(children, list(expected, expected))
  })

  test_that(paste(method, "stops on an interrupt, and R goes on"), {
    skip_on_os("windows")
    expected <- fit(points)$layout
    interrupt_in_layout <- function(message) {
      if (grepl("layout", conditionMessage(message))) tools::pskill(Sys.getpid(), tools::SIGINT)
      invokeRestart("muffleMessage")
    }
    outcome <- tryCatch(
      withCallingHandlers(endless_fits[[method]](verbose = TRUE), message = interrupt_in_layout),
      interrupt = function(condition) "interrupted"
    )
    expect_identical(outcome, "interrupted")
    expect_identical(fit(points)$layout, expected)
  })
}
