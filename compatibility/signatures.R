# Prints the R package's signatures from its source. Arguments match by position too, so it is given.

package <- new.env()
for (file in list.files("bindings/r/R", full.names = TRUE)) sys.source(file, package)
declared <- parseNamespaceFile("r", "bindings")

for (name in c(declared$exports, paste(declared$S3methods[, 1], declared$S3methods[, 2], sep = "."))) {
  defaults <- vapply(formals(package[[name]]), deparse1, "")
  arguments <- names(defaults)
  required <- setdiff(arguments[defaults == ""], "...")
  shown <- ifelse(defaults == "", arguments, paste(arguments, "=", defaults))
  writeLines(sprintf("%s(%s) at %d", name, shown, seq_along(shown)))
  writeLines(paste0(name, ": requires ", if (length(required)) toString(required) else "nothing"))
}
