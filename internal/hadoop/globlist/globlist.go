// Package globlist cuts Hadoop's lists of globs, such as a,b{1,2}.
package globlist

// Cut cuts a list of globs at the commas outside braces.
func Cut(list string) []string {
	var items []string
	depth, start := 0, 0
	for i := range len(list) {
		switch list[i] {
		case '{':
			depth++
		case '}':
			depth = max(depth-1, 0)
		case ',':
			if depth == 0 {
				items, start = append(items, list[start:i]), i+1
			}
		}
	}
	return append(items, list[start:])
}
