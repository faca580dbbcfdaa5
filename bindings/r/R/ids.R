# Matches the rows and columns of two inputs by name.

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
    # A data frame without row names gets 1, 2, 3, ..., which may be ids or only positions.
    if (any(has_numbers)) refuse_pairing(reference, other, "one's are automatic, so they may not be ids")
    rows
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

# The described dense table `other`, with its rows in the order of `reference`.
in_order_of <- function(reference, other) {
  rows <- if (!is.null(other)) matching_rows(reference, other)
  if (is.null(rows)) other else describe_dense(other$values[rows, , drop = FALSE], other$name)
}

# A vector with a value for each row of `reference`, in that order.
labels_for <- function(reference, labels, name = "labels") {
  if (inherits(labels, "nearfold_clusters")) labels <- labels$membership
  if (!is.null(labels) && !is.atomic(labels)) fail("data", name, " must be a vector or a factor")
  # Repeated names are not ids. A lookup such as types[clusters] produces them.
  if (is.null(names(labels)) || anyDuplicated(names(labels))) {
    return(labels)
  }
  codes <- matrix(as.integer(factor(labels)), dimnames = list(names(labels), NULL))
  labels[matching_rows(reference, describe_dense(codes, name)) %||% TRUE]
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
