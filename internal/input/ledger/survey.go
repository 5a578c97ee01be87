package ledger

import (
	"cmp"
	"hash/crc64"
	"slices"

	"mrfs/internal/base/host"
	"mrfs/store"
)

// maxGone is how many files that are gone are remembered, in case they come back.
const maxGone = 100_000

// A Survey matches the files of one listing with a ledger's entries. Its methods are
// called in the order that they have here.
//
// A file continues an entry if it starts with that entry's content, whatever its name
// or codec is now. Each entry is continued by one file at most, so a second file with
// equal bytes is new.
type Survey struct {
	entries []Entry
	// taken marks the entries that a file continues, and unchanged those whose file has the same stamp.
	taken, unchanged []bool
	// byHead finds the entries that are still to be matched, by their content's first bytes.
	byHead      map[head][]int
	headLengths []int64
	// known holds the files that have an entry, and listed those that are there now.
	known, listed map[FileID]bool
}

type head struct {
	length int64
	hash   uint64
}

// StampOf describes a file as its listing does, for later jobs. If the file may have
// another number by then, and another file have this one, it goes by its path.
func StampOf(info store.Info) Stamp {
	info.ID = host.LastingID(info.Path, info.ID)
	return stampInListing(info)
}

func stampInListing(info store.Info) Stamp {
	s := Stamp{File: FileID{Number: info.ID, Born: info.Born}, Size: info.Size, ModTime: info.ModTime.UnixNano(), Version: info.Version}
	if info.ID == 0 {
		s.File.Path = info.Path
	}
	return s
}

// NewSurvey sorts out a listing without opening a file. It returns the files that may hold
// something new, and the paths of the others whose last record is waiting. A file
// that is listed under several names, as through a link, counts once.
func NewSurvey(entries []Entry, listing []store.Info) (s *Survey, changed []store.Info, waiting []string) {
	s = &Survey{
		entries: entries, taken: make([]bool, len(entries)), unchanged: make([]bool, len(entries)),
		byHead: map[head][]int{}, known: map[FileID]bool{}, listed: make(map[FileID]bool, len(listing)),
	}
	// A stamp has several entries if it is an archive's. Those that are gone have lost their
	// file to the others, if there are others.
	byStamp := make(map[Stamp][]int, len(entries))
	for i, e := range entries {
		if others := byStamp[e.Stamp]; !e.Truncated && (len(others) == 0 || entries[others[0]].Gone == e.Gone) {
			byStamp[e.Stamp] = append(others, i)
		}
	}
	seen := make(map[Stamp]bool, len(listing))
	for _, info := range listing {
		stamp, file := StampOf(info), stampInListing(info)
		if info.Born != 0 { // without that, files of two file systems may well share a number
			file = Stamp{File: file.File}
		}
		s.listed[stamp.File] = true
		if seen[file] {
			continue
		}
		seen[file] = true
		same := byStamp[stamp]
		if len(same) == 0 {
			changed = append(changed, info)
		}
		for _, i := range same {
			s.taken[i], s.unchanged[i] = true, true
			if entries[i].Waiting {
				waiting = append(waiting, info.Path)
			}
		}
	}
	for i, e := range entries {
		if s.taken[i] {
			continue
		}
		s.known[e.Stamp.File] = true
		if h := (head{min(e.Content.Length, SampleSize), e.Content.Head}); h.length > 0 {
			s.byHead[h], s.headLengths = append(s.byHead[h], i), append(s.headLengths, h.length)
		}
	}
	slices.Sort(s.headLengths)
	s.headLengths = slices.Compact(s.headLengths)
	return s, changed, waiting
}

// Knows reports whether a changed file had an entry before it changed.
func (s *Survey) Knows(file FileID) bool { return s.known[file] }

// A Finding is a changed file, on its way to becoming an entry.
type Finding struct {
	Entry
	// Earlier is the part of it that earlier jobs have read.
	Earlier Prefix
	// matches are the entries that it starts with, the shortest first.
	matches []int
}

// Compare finds the entries that a file starts with. It is safe for concurrent use.
func (s *Survey) Compare(f *Finding, content *Sampler) error {
	var candidates []int
	var h head
	for _, length := range s.headLengths {
		if length > int64(len(content.Head())) {
			break
		}
		h = head{length, crc64.Update(h.hash, crcTable(), content.Head()[h.length:length])}
		candidates = append(candidates, s.byHead[h]...)
	}
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(s.entries[a].Content.Length, s.entries[b].Content.Length) })
	for _, i := range candidates {
		prefix, err := content.Prefix(s.entries[i].Content.Length)
		if err != nil {
			return err
		}
		if prefix == s.entries[i].Content {
			f.matches = append(f.matches, i)
		}
	}
	return nil
}

// Assign sets each finding's Earlier. A file's own entry comes first. The entries that are
// left then go to other files, and each of those takes the longest that it can.
func (s *Survey) Assign(findings []*Finding) {
	for _, mayTake := range []func(*Finding, Entry) bool{isOwn, mayHaveMoved} {
		for _, f := range findings {
			for _, i := range slices.Backward(f.matches) {
				if f.Earlier.Length == 0 && !s.taken[i] && mayTake(f, s.entries[i]) {
					f.Earlier, s.taken[i] = s.entries[i].Content, true
				}
			}
		}
	}
}

func isOwn(f *Finding, e Entry) bool {
	// A store that knows files only by name cannot tell one that is back from a new one.
	isBack := !e.Truncated && e.Stamp.File.Path == ""
	return f.Stamp.File == e.Stamp.File && f.Member == e.Member && (!e.Gone || isBack)
}

// mayHaveMoved is true of any content that has just gone from its file. Content that was
// already gone for the last job may have been deleted, and a file with the same bytes is then
// a second one. So that needs a sign that it was only out of the glob's sight: it has been
// compressed, it has kept its time, or it is the copy of a file that was truncated.
func mayHaveMoved(f *Finding, e Entry) bool {
	return !e.Gone || f.Packed && !e.Packed || f.Stamp.ModTime == e.Stamp.ModTime || e.Truncated && f.Stamp.File != e.Stamp.File
}

// Entries returns what is to be remembered, once the findings have their Content.
func (s *Survey) Entries(findings []*Finding) []Entry {
	var present, gone []Entry
	for i, e := range s.entries {
		switch {
		case s.unchanged[i]:
			e.Gone = false
			present = append(present, e)
		case !s.taken[i] && e.Content.Length > 0:
			e.Truncated = e.Truncated || !e.Gone && s.listed[e.Stamp.File]
			e.Gone, e.Waiting = true, false
			gone = append(gone, e)
		}
	}
	for _, f := range findings {
		present = append(present, f.Entry)
	}
	return append(present, gone[:min(len(gone), maxGone)]...)
}
