package shuffle

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mrfs/internal/format/dialect"
)

// sortTerm is one item of --sort.
type sortTerm struct {
	// column is as the user wrote it. The field counts from 1, and is 0 until a name is looked up.
	column                    string
	field                     int
	numeric, general, reverse bool
}

var (
	numberedTerm = regexp.MustCompile(`^(\d+):?([ngr]*)$`)
	namedTerm    = regexp.MustCompile(`(?s)^(.+?)(?::([ngr]*))?$`)
)

// listed cuts a list of columns as a CSV row, so that a quoted name may hold a comma.
func listed(list string) []string {
	if list == "" {
		return nil
	}
	items := dialect.CSV.Values([]byte(list))
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

func parseSort(spec string, table bool) ([]sortTerm, error) {
	var terms []sortTerm
	for _, item := range listed(spec) {
		match := numberedTerm.FindStringSubmatch(item)
		if match == nil && table {
			match = namedTerm.FindStringSubmatch(item)
		}
		var t sortTerm
		if match != nil {
			flag := func(letter string) bool { return strings.Contains(match[2], letter) }
			t = sortTerm{match[1], fieldNumber(match[1]), flag("n"), flag("g"), flag("r")}
		}
		switch {
		case t.field == 0 && !table:
			return nil, fmt.Errorf("--sort %q: %q is not a field number from 1 with an optional n, g or r, as in 1,2n,3r; a column's name needs --table", spec, item)
		case match == nil:
			return nil, fmt.Errorf("--sort %q names an empty column; write it as in city,size:nr", spec)
		case t.numeric && t.general:
			return nil, fmt.Errorf("--sort %q: %q has both n and g; keep one", spec, item)
		}
		terms = append(terms, t)
	}
	return terms, nil
}

// fieldNumber is 0 for anything but a number from 1.
func fieldNumber(column string) int {
	n, err := strconv.ParseUint(column, 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

// An order is the terms that make up a sort key.
type order struct {
	terms []sortTerm
	// undivided, if positive, is how many leading terms a total order may cut by,
	// lest it divide a key. Otherwise it may cut by all.
	undivided int
}

// arrange fits the terms of --sort to a key of so many fields.
func (o Options) arrange(terms []sortTerm, inKey func(field int) bool, keyFields int) (order, error) {
	named, leading := map[int]bool{}, 0
	for ; leading < len(terms) && inKey(terms[leading].field); leading++ {
		named[terms[leading].field] = true
	}
	// Under table, the first column is no key unless it was asked to be, or is reduced.
	keyGiven := o.KeyBy != "" || o.KeyFields > 0
	switch {
	case leading == len(terms):
	case o.Builtin() && len(named) < keyFields:
		return order{}, fmt.Errorf("--sort %s with %s: %w", o.Sort, o.Reduce, errSortsResults)
	case o.Builtin(): // the order of a key's values cannot matter to it
		return order{terms: slices.DeleteFunc(terms, func(t sortTerm) bool { return !inKey(t.field) })}, nil
	case !o.TotalOrder:
	case leading == 0 && keyGiven:
		return order{}, fmt.Errorf("--sort %s does not start with the key, so a total order would divide keys between parts; put the key first, or name no key", o.Sort)
	case keyGiven || !o.Table || o.Reduce != "":
		return order{terms, leading}, nil
	}
	return order{terms: terms}, nil
}

var errSortsResults = errors.New("it orders the reducer's input, so the key's fields must come first; to order the results, pipe them to sort")

// append adds text's encoding to a sort key. Encodings compare as bytes in the
// term's order, and none is the start of another, so they can be joined.
// It also returns what a numeric term has not read.
func (t *sortTerm) append(key, text []byte) (_, unread []byte) {
	start := len(key)
	switch {
	case t.numeric:
		key, unread = appendNumber(key, text)
	case t.general:
		key, unread = appendGeneral(key, text)
	default:
		key = appendText(key, text)
	}
	if t.reverse {
		invert(key[start:])
	}
	return key, unread
}

// appendText ends text with 0, having made 0 and 1 into 1 1 and 1 2.
func appendText(key, text []byte) []byte {
	from := 0
	for i, c := range text {
		if c <= 1 {
			key = append(append(key, text[from:i]...), 1, c+1)
			from = i + 1
		}
	}
	return append(append(key, text[from:]...), 0)
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}
