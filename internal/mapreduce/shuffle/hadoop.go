package shuffle

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// hadoopLayout is Hadoop's KeyFieldBasedPartitioner and KeyFieldBasedComparator.
type hadoopLayout struct {
	reduceSeparator    []byte
	keySeparator       []byte
	keyPartitioner     bool
	integerKeys        bool
	partition, compare []keyRange
}

// keyRange is one -k option. Fields and characters (bytes, in fact) count from 1;
// a last field of 0 is the key's end, and a last character of 0 the field's.
type keyRange struct {
	sortTerm
	char, lastField, lastChar int
}

func newHadoopLayout(s *Streaming) (*hadoopLayout, error) {
	h := &hadoopLayout{
		reduceSeparator: []byte(cmp.Or(s.ReduceSeparator, "\t")),
		keySeparator:    []byte(cmp.Or(s.KeySeparator, "\t")),
		keyPartitioner:  s.KeyPartitioner,
		integerKeys:     s.IntegerKeys,
	}
	var err error
	if s.KeyPartitioner {
		if h.partition, err = parseKeyOptions(s.PartitionOptions); err != nil {
			return nil, fmt.Errorf("mapreduce.partition.keypartitioner.options: %w", err)
		}
	}
	if h.compare, err = parseKeyOptions(s.CompareOptions); err != nil {
		return nil, fmt.Errorf("mapreduce.partition.keycomparator.options: %w", err)
	}
	return h, nil
}

var keyRangeSyntax = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,9}))?[nr]*(?:,(?:(\d{1,9})(?:\.(\d{1,9}))?[nr]*))?$`)

// parseKeyOptions reads options such as "-n -k2,2r -k 1.3". Like Hadoop, it
// passes over words that it does not know, "-rn" among them.
func parseKeyOptions(options string) ([]keyRange, error) {
	if options == "" {
		return nil, nil
	}
	var ranges []keyRange
	whole := keyRange{sortTerm: sortTerm{field: 1}, char: 1}
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		word := words[0]
		whole.numeric = whole.numeric || word == "-n" || word == "-nr"
		whole.reverse = whole.reverse || word == "-r" || word == "-nr"
		spec, ok := strings.CutPrefix(word, "-k")
		if word == "-k" && len(words) > 1 {
			words = words[1:]
			spec = words[0]
		}
		if !ok || spec == "" {
			continue
		}
		n := [4]int{0, 1, 0, 0}
		if m := keyRangeSyntax.FindStringSubmatch(spec); m != nil {
			for i, digits := range m[1:] {
				if digits != "" {
					n[i], _ = strconv.Atoi(digits) // at most nine digits
				}
			}
		}
		if n[0] == 0 || n[1] == 0 {
			return nil, fmt.Errorf("%q is not of the form -kFIELD[.CHAR][nr][,FIELD[.CHAR][nr]], counting from 1", "-k"+spec)
		}
		term := sortTerm{field: n[0], numeric: strings.Contains(spec, "n"), reverse: strings.Contains(spec, "r")}
		ranges = append(ranges, keyRange{term, n[1], n[2], n[3]})
	}
	for i := range ranges {
		if r := &ranges[i]; !r.numeric && !r.reverse {
			r.numeric, r.reverse = whole.numeric, whole.reverse
		}
	}
	if len(ranges) == 0 {
		ranges = append(ranges, whole)
	}
	return ranges, nil
}

// locate returns where Hadoop takes key's nth field to be. It finds the next
// field one byte after a separator's start but adds up whole separators, so its
// offsets drift under a separator of several bytes. Partitions depend on that.
func (h *hadoopLayout) locate(key []byte, n int) (start, length int, ok bool) {
	for ; ; n-- {
		i := bytes.Index(key, h.keySeparator)
		switch {
		case i < 0:
			return start, len(key), n == 1
		case n == 1:
			return start, i, true
		}
		start += i + len(h.keySeparator)
		key = key[i+1:]
	}
}

// cut returns the part of key that r names, if the key reaches that far.
func (h *hadoopLayout) cut(key []byte, r keyRange) ([]byte, bool) {
	from, _, ok := h.locate(key, r.field)
	if from += r.char - 1; !ok || from >= len(key) {
		return nil, false
	}
	to := len(key)
	if r.lastField > 0 {
		if start, length, ok := h.locate(key, r.lastField); ok {
			to = min(to, start+cmp.Or(r.lastChar, length))
		}
	}
	return key[from:max(from, to)], true
}

func (h *hadoopLayout) appendSortKey(sortKey, key []byte) []byte {
	for _, r := range h.compare {
		text, ok := h.cut(key, r)
		if ok == r.reverse { // a missing part comes first, or last in reverse
			sortKey = append(sortKey, 0)
		} else {
			sortKey = append(sortKey, 1)
		}
		if r.numeric && len(text) > 0 && text[0] <= ' ' {
			text = nil // unlike sort, Hadoop skips no blanks
		}
		sortKey, _ = r.append(sortKey, text)
	}
	return sortKey
}

func (h *hadoopLayout) hash(key []byte) (hash int32) {
	if !utf8.Valid(key) {
		// The key goes through a Java String. This decoder only replaces, and cannot fail.
		key, _ = unicode.UTF8.NewDecoder().Bytes(key)
	}
	if len(h.partition) == 0 {
		return stringHash(key)
	}
	for _, r := range h.partition {
		text, _ := h.cut(key, r)
		hash = javaHash(hash, text)
	}
	return hash
}

// stringHash is Java's String.hashCode, which runs over UTF-16.
func stringHash(text []byte) (hash int32) {
	for _, r := range string(text) {
		if high, low := utf16.EncodeRune(r); high != utf8.RuneError {
			hash, r = 31*hash+high, low
		}
		hash = 31*hash + r
	}
	return hash
}
