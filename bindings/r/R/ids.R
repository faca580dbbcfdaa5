# Pairs the rows of two inputs by their names, where they hold the same ones in another order.

# Enough rows to tell a right pairing from a shuffled one.
pairing_rows <- 400L
# By how many standard errors the one must be better.
clear_margin <- 4

# For each row of the described table `reference`, its row in `other`; NULL if they pair by position.
matching_rows <- function(reference, other) {
  has_numbers <- c(isTRUE(attr(reference, "numbered")), isTRUE(attr(other, "numbered")))
  ours <- row_ids(reference)
  theirs <- row_ids(other)
  if (all(has_numbers) || length(ours) != length(theirs) || identical(ours, theirs)) {
    return(NULL)
  }
  rows <- match(ours, theirs)
  shared <- !is.na(rows)
  if (all(shared, !duplicated(rows))) {
    if (any(has_numbers)) better_pairing(reference, other, rows) else rows
  } else if (!any(has_numbers, identical(ours[shared], theirs[shared]))) {
    refuse_pairing(reference, other, "some are missing or repeated")
  }
}

row_ids <- function(table) {
  if (isTRUE(attr(table, "numbered"))) as.character(seq_len(table$rows)) else row_names(table)
}

refuse_pairing <- function(reference, other, cause) {
  fail(
    "data", reference$name, " and ", other$name, " have their row names in different orders, and ", cause,
    "; put them in one order, or pair them by position with unname(as.matrix(", other$name, "))"
  )
}

# A data frame without row names has numbers, which may be mere positions. So this gives `rows` or NULL:
# the pairing in which near rows of `reference` have clearly closer values in `other`.
better_pairing <- function(reference, other, rows) {
  gain <- 0
  if (identical(c(reference$form, other$form), c("dense", "dense"))) {
    sample <- unique(round(seq(1, length(rows), length.out = pairing_rows)))
    ranks <- function(table, rows) apply(table$values[rows, , drop = FALSE], 2L, rank)
    distances <- as.matrix(stats::dist(ranks(reference, sample))) + diag(Inf, length(sample))
    nearest <- apply(distances, 1L, which.min)
    gaps <- function(ranks) rowSums(abs(ranks - ranks[nearest, , drop = FALSE]))
    gain <- gaps(ranks(other, sample)) - gaps(ranks(other, rows[sample]))
  }
  if (!isTRUE(abs(mean(gain)) * sqrt(length(gain)) > clear_margin * stats::sd(gain))) {
    refuse_pairing(reference, other, "those of one are automatic, so they may not be ids")
  }
  if (mean(gain) > 0) rows
}

# The described dense table `other`, with its rows in the order of `reference`.
in_order_of <- function(reference, other) {
  rows <- if (!is.null(other)) matching_rows(reference, other)
  if (is.null(rows)) other else describe_dense(other$values[rows, , drop = FALSE], other$name)
}

# A vector with a value for each row of `reference`, in that order.
labels_for <- function(reference, labels) {
  if (inherits(labels, "nearfold_clusters")) labels <- labels$membership
  if (!is.null(labels) && !is.atomic(labels)) fail("data", "labels must be a vector or a factor")
  # Repeated names are no ids: a lookup such as types[clusters] leaves them behind.
  if (is.null(names(labels)) || anyDuplicated(names(labels))) {
    return(labels)
  }
  codes <- matrix(as.integer(factor(labels)), dimnames = list(names(labels), NULL))
  labels[matching_rows(reference, describe_dense(codes, "labels")) %||% TRUE]
}

# Distances or weights, with their columns in the order of `ids` if those are their names.
columns_in_order <- function(x, ids = rownames(x)) {
  given <- colnames(x)
  if (length(ids) != length(given) || identical(ids, given)) {
    return(x)
  }
  columns <- match(ids, given)
  if (anyNA(columns) || anyDuplicated(columns)) x else x[, columns, drop = FALSE]
}
