# Pictures in base graphics.

# Numbers with more distinct values than this get a scale, and a legend names no more classes.
max_classes <- 30L

plot.nearfold_map <- function(x, labels = NULL, axes_shown = c(1L, 2L), legend = "topright", ...) {
  layout <- as.matrix(x)
  if (length(axes_shown) != 2L || !all(axes_shown %in% seq_len(ncol(layout)))) {
    fail("option", "axes_shown must be two of the layout's ", ncol(layout), " dimensions")
  }
  colors <- label_colors(labels_for(describe(layout, "x"), labels), nrow(layout))
  defaults <- list(col = colors$rows, pch = 16L, cex = min(1, max(0.15, 25 / sqrt(nrow(layout)))), asp = 1)
  given <- list(...)
  draw <- function(...) graphics::plot(layout[, axes_shown, drop = FALSE], ...)
  do.call(draw, c(given, defaults[setdiff(names(defaults), names(given))]))
  if (!is.null(legend) && is.null(given[["col"]]) && length(colors$key) %in% seq_len(max_classes)) {
    graphics::legend(legend, legend = names(colors$key), col = colors$key, pch = 16L, cex = 0.8, bty = "n")
  }
  invisible(x)
}

plot.nearfold_pca <- plot.nearfold_map

plot.nearfold_clusters <- function(x, y = NULL, ...) {
  if (is.null(y)) {
    graphics::barplot(table(x$membership), col = label_colors(x$membership, length(x$membership))$key, ...)
  } else {
    plot.nearfold_map(y, labels = x, ...)
  }
  invisible(x)
}

# Each row's colour, and the colours to name in a legend.
label_colors <- function(labels, rows) {
  if (is.null(labels)) {
    return(list(rows = "grey20"))
  }
  if (length(labels) != rows) fail("data", "there are ", length(labels), " labels for ", rows, " rows")
  colors <- if (is.numeric(labels) && length(unique(labels)) > max_classes) {
    scale_colors(labels)
  } else {
    class_colors(factor(labels))
  }
  colors$rows[is.na(colors$rows)] <- "grey80"
  colors
}

class_colors <- function(classes) {
  steps <- seq_len(nlevels(classes)) - 1L
  # The golden angle keeps classes that follow each other far apart in hue.
  key <- grDevices::hcl(h = 15 + 137.5 * steps, c = 85, l = c(55, 72, 40)[steps %/% 3L %% 3L + 1L])
  list(rows = key[as.integer(classes)], key = stats::setNames(key, levels(classes)))
}

scale_colors <- function(values) {
  limits <- range(values, finite = TRUE)
  palette <- grDevices::hcl.colors(256L)
  color <- function(values) palette[cut(values, seq(limits[1L], limits[2L], length.out = 257L), FALSE, TRUE)]
  marks <- seq(limits[2L], limits[1L], length.out = 5L)
  list(rows = color(values), key = stats::setNames(color(marks), format(marks, digits = 3L)))
}
