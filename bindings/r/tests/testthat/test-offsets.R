# Whole numbers, which any origin among them leaves whole.
set.seed(1)
plain <- matrix(sample(0:600, 900L, replace = TRUE) + 0, 300L, dimnames = list(NULL, c("p", "q", "r")))
times <- sweep(plain, 2L, c(1.7e9, 0, 0), "+")
forms <- list(
  doubles = identity,
  integers = function(x) `storage.mode<-`(x, "integer"),
  `a data frame` = as.data.frame,
  `a sparse matrix` = function(x) Matrix::Matrix(x, sparse = TRUE)
)

preservation <- function(layout, rows = plain) {
  evaluate(rows, layout, neighbors = 15, seed = 1)$neighborhoods$preservation
}

for (name in names(forms)) {
  test_that(paste("times in", name, "give the results of the data without their offset"), {
    as_form <- forms[[name]]
    x <- as_form(times)
    expect_equal(knn(x)$dist, knn(plain)$dist, tolerance = 1e-3)
    found <- knn(x, query = as_form(times + 3))
    expect_equal(found$dist, knn(plain, query = plain + 3)$dist, tolerance = 1e-3)
    components <- pca(x, dims = 3)
    expect_equal(components$scores, pca(plain, dims = 3)$scores, tolerance = 1e-3)
    expect_equal(predict(components, x), components$scores, tolerance = 1e-3)

    path <- tempfile()
    saveRDS(umap(x, seed = 1), path)
    map <- readRDS(path)
    expect_gt(preservation(map), preservation(umap(plain, seed = 1)) - 0.03)
    expect_gt(preservation(predict(map, as_form(times + 2))), preservation(map) - 0.05)
    model <- read_model(write_model(map, path))
    expect_identical(predict(model, times[1:2, ]), map$layout[1:2, ])
  })
}

test_that("each stage and score is as without the offset", {
  expect_identical(cluster(times, seed = 1)$membership, cluster(plain, seed = 1)$membership)
  expect_identical(select_landmarks(times, 100, seed = 1), select_landmarks(plain, 100, seed = 1))
  expect_equal(preservation(times[, 1:2], times), preservation(plain[, 1:2]), tolerance = 1e-3)
  expect_gt(preservation(tsne(times, seed = 1)), preservation(tsne(plain, seed = 1)) - 0.03)
  expect_identical(compare(times, plain)$neighbor_overlap, 1)
  expect_false(compare(times, plain)$identical)
  expect_error(predict(short_umap(unname(times)), unname(times[, 1:2])), "2 columns")
})

test_that("times need not lie together", {
  two_runs <- times + cbind(30 * 86400 * (1:300 %% 2L) + runif(300L), 0, 0)
  for (rows in list(replace(times, 7L, 0), two_runs)) {
    true <- t(apply(as.matrix(dist(rows)), 1L, sort))[-7L, 2:6]
    for (as_form in forms[c("doubles", "a sparse matrix")]) {
      found <- suppressWarnings(knn(as_form(rows), k = 5), "nearfold_warning")
      expect_equal(found$dist[-7L, ], true, tolerance = 5e-3, ignore_attr = TRUE)
    }
  }
})

test_that("a column that swamps the others is named", {
  uneven <- sweep(plain, 2L, c(1, 1000, 1), "*")
  for (call in list(short_umap, short_tsne, knn, cluster)) {
    expect_warning(call(uneven), 'column "q"', class = "nearfold_warning")
  }
  expect_warning(short_umap(unname(uneven)), "x\\[, 2\\]", class = "nearfold_warning")
})
