# Ratios as a Markdown table. Fields: work, peer, goal, median, least, greatest, our seconds.
BEGIN { FS = "\t" }
NR == 1 { print "\n| Work | mrfs | Against | Ratio | Spread | Goal |\n|---|---|---|---|---|---|" }
{
  gsub(/\|/, "\\|", $2)
  goal = $3 == "" ? "" : $3 "×" ($4 > $3 ? ", missed" : "")
  printf "| %s | %.2f s | %s | %.2f× | %.2f–%.2f | %s |\n", $1, $7, $2, $4, $5, $6, goal
}
