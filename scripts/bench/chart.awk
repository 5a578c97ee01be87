# The ratios that have a goal, as SVG bars. It reads what table.awk does.
function text(x, y, anchor, words) {
  gsub(/`/, "", words); gsub(/&/, "\\&amp;", words); gsub(/</, "\\&lt;", words); gsub(/>/, "\\&gt;", words)
  body = body sprintf("<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, words)
}
BEGIN { FS = "\t"; left = 330; unit = 160; longest = 2; y = 40 }
$3 != "" {
  width = unit * ($4 > longest ? longest : $4)
  body = body sprintf("<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"15\" fill=\"%s\"/>\n", left, y, width, $4 <= 1 ? "#2a7f62" : "#8c959f")
  text(left - 8, y + 12, "end", $1)
  text(left + (width > unit ? width : unit) + 8, y + 12, "start", sprintf("%.2f× %s", $4, $2))
  y += 21
}
END {
  text(left + unit, 22, "middle", "The time that mrfs takes; the line is its peer's")
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"860\" height=\"%d\" font-family=\"sans-serif\" font-size=\"13\">\n", y + 10
  printf "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s", body
  printf "<path d=\"M%d 32V%d\" stroke=\"black\" stroke-dasharray=\"3\"/>\n</svg>\n", left + unit, y
}
