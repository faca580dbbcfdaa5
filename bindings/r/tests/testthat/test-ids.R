set.seed(2)
shuffled <- sample(150L)
named <- stats::setNames(classes, rownames(points))
map <- umap(points, seed = 1)

test_that("scores match rows by their names", {
  expected <- evaluate(points, map, classes, seed = 1)
  expect_identical(evaluate(points, map$layout[shuffled, ], rev(named), seed = 1), expected)
  expect_identical(evaluate(unname(points), map, named[shuffled], seed = 1), expected)
  expect_true(compare(map, as.data.frame(map$layout)[shuffled, ])$identical)
  expect_identical(evaluate(points, map, cluster(points[shuffled, ], 0.1))$knn_accuracy, 1)
})

test_that("a start, labels and neighbours are matched by their names", {
  lists <- knn(points[shuffled, ])
  expect_identical(
    short_umap(points, init = map$layout[shuffled, ], labels = rev(named), nn = lists)$layout,
    short_umap(points, init = map, labels = classes, nn = knn(points))$layout
  )
  expect_identical(recorded(plot(map, named[shuffled])), recorded(plot(map, named)))
})

test_that("the columns of distances are matched to their rows", {
  distances <- as.matrix(dist(points))
  fit <- short_umap(distances, input = "distances")
  expect_identical(short_umap(distances[, shuffled], input = "distances")$layout, fit$layout)
  expect_identical(predict(fit, distances[1:9, shuffled] + 1), predict(fit, distances[1:9, ] + 1))
})

test_that("automatic row names beside shuffled numbers are refused, with a way out", {
  frame <- as.data.frame(unname(points))
  layout <- as.data.frame(unname(map$layout))
  renumbered <- `rownames<-`(layout[shuffled, ], NULL)
  trust <- function(...) evaluate(..., neighbors = 5, seed = 1)$neighborhoods$trustworthiness
  refused <- function(...) expect_error(trust(...), "may not be ids", class = "nearfold_data_error")
  refused(frame, layout[shuffled, ])
  refused(frame[shuffled, ], layout)
  refused(frame[shuffled, ], renumbered)
  expect_equal(trust(frame[shuffled, ], layout[shuffled, ]), trust(points, map))
  expect_equal(trust(frame[shuffled, ], layout[rev(shuffled), ]), trust(points, map))
  expect_equal(trust(frame[shuffled, ], unname(as.matrix(renumbered))), trust(points, map))
})

test_that("names that cannot be matched are refused, and unrelated ones are ignored", {
  layout <- map$layout[shuffled, ]
  rownames(layout)[1L] <- "another"
  expect_error(evaluate(points, layout), "missing or repeated", class = "nearfold_data_error")
  expect_true(compare(map, `rownames<-`(map$layout, paste0("row", 150:1)))$identical)
  expect_identical(evaluate(points, map, c(a = "T", b = "B", c = "NK")[classes])$knn_accuracy, 1)
})
