package split

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mrfs/internal/base/warning"
	"mrfs/internal/format/archive"
	"mrfs/internal/hadoop/globlist"
	"mrfs/reader"
	"mrfs/store"
)

// memberMark stands between an archive's path and a member's name.
const memberMark = "!/"

// A Member says where in an archive a [File] lies.
type Member struct {
	Archive *File
	Place   archive.Member
	// Format, RecordStart and RecordLines are what the member's own name chooses,
	// if it is text that differs from the input's first file. Format is empty otherwise.
	Format, RecordStart string
	RecordLines         int64
}

// Stored is the file that the store holds: f itself, or the archive that it is a member of.
func (f *File) Stored() *File {
	if f.Member != nil {
		return f.Member.Archive
	}
	return f
}

// storedFiles has each archive once, in place of its members.
func storedFiles(files []*File) []*File {
	stored := make([]*File, 0, len(files))
	for i, f := range files {
		if i == 0 || f.Stored().Path != files[i-1].Stored().Path {
			stored = append(stored, f.Stored())
		}
	}
	return stored
}

// streams reports whether f can be read only from its start, whatever its format.
func (f *File) streams() bool { return f.Member != nil && !f.Member.Place.Seekable() }

// options are those with which f is read, in an input that has o.
func (f *File) options(o reader.Options) reader.Options {
	if m := f.Member; m != nil && m.Format != "" {
		o.Format, o.RecordStart, o.RecordLines = m.Format, m.RecordStart, m.RecordLines
	}
	return o
}

// detectMembers lets each member's name choose its format, since an archive often holds several kinds.
func (p *InputPlan) detectMembers(given reader.Options) {
	for _, f := range p.Files {
		if f.Member == nil || !p.Reader.Guessed || !p.Reader.IsText() {
			continue
		}
		own, err := reader.Detect(reader.Source{Name: f.Path}, given)
		differs := own.Format != p.Reader.Format || own.RecordStart != p.Reader.RecordStart || own.RecordLines != p.Reader.RecordLines
		if err == nil && own.IsText() && differs {
			f.Member.Format, f.Member.RecordStart, f.Member.RecordLines = own.Format, own.RecordStart, own.RecordLines
		}
	}
}

// unpack returns the files that stored files stand for: themselves, or an archive's
// members that match a glob. With no glob, only an archive's name makes it one.
func (l *lister) unpack(infos []store.Info, glob string) ([]*File, error) {
	files := make([]*File, 0, len(infos))
	var archives, members int
	for _, info := range infos {
		f := &File{Info: info}
		entries, isArchive, err := l.listArchive(f, glob != "")
		if err != nil {
			return nil, err
		}
		if !isArchive {
			files = append(files, f)
			continue
		}
		chosen, err := l.choose(f, entries, glob)
		if err != nil {
			return nil, err
		}
		files, archives, members = append(files, chosen...), archives+1, members+len(chosen)
	}
	if glob == "" || members > 0 || archives == 0 {
		return files, nil
	}
	return nil, fmt.Errorf("%s matches no visible member of %s; mrfs splits lists them all without it", glob, infos[0].Path)
}

func (l *lister) listArchive(f *File, asked bool) (entries []archive.Entry, isArchive bool, err error) {
	// The format whole takes a file as it is, and a command that decodes one gets all of it.
	if !asked && (archive.ByName(f.Path) == nil || l.in.Reader.Traits().OneRecord || l.in.Reader.Decode != "") {
		return nil, false, nil
	}
	src := newSource(l.store, f)
	if err := src.open(); err != nil {
		return nil, false, err
	}
	defer src.close()
	f.Sample = src.sample
	kind, around, err := archive.Identify(f.Path, src, f.Size)
	if kind != nil && err == nil {
		if around != nil {
			defer src.expect(0, f.Size)()
		}
		entries, err = kind.List(src, f.Size, around)
	}
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", f.Path, err)
	}
	return entries, kind != nil, nil
}

// choose makes a file of each visible member that matches.
func (l *lister) choose(stored *File, entries []archive.Entry, glob string) ([]*File, error) {
	var files []*File
	for _, e := range entries {
		info := stored.Info
		info.Path, info.Size, info.BlockSize, info.Version = stored.Path+memberMark+e.Name, e.Size, 0, ""
		switch {
		case hiddenMember(e.Name), glob != "" && !matchMember(glob, e.Name), l.excluded(info.Path):
		case e.Unreadable != nil:
			return nil, fmt.Errorf("%s: %w, or leave it out with --members or --exclude", info.Path, e.Unreadable)
		case archive.ByName(e.Name) != nil && !l.in.Reader.Traits().OneRecord:
			return nil, fmt.Errorf("%s is an archive inside an archive; unpack the outer one first, or leave it out with --members or --exclude", info.Path)
		case e.LinksTo != "":
			l.warn("%s", warning.At(stored.Path, fmt.Sprint("offset ", e.Offset), fmt.Sprintf("its member %s is a hard link to %s, and is not read again", e.Name, e.LinksTo),
				"to read both, pack them with tar --hard-dereference"))
		default:
			files = append(files, &File{Info: info, Member: &Member{Archive: stored, Place: e.Member}})
		}
	}
	return files, nil
}

func hiddenMember(name string) bool {
	return name == "" || slices.ContainsFunc(strings.Split(name, "/"), store.Hidden)
}

// matchMember tries a glob on a member's name and on each directory above it.
// A glob without a slash matches at any depth, as it does for unzip.
func matchMember(glob, name string) bool {
	if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
		glob = "**/" + glob
	}
	glob = path.Clean("/" + glob)[1:]
	for ; name != "."; name = path.Dir(name) {
		if name == glob || doublestar.MatchUnvalidated(glob, name) {
			return true
		}
	}
	return false
}

// cutMemberLists takes apart the lists, such as a.zip!/x,b.zip!/y, whose items name members.
func cutMemberLists(paths []Path) (all []Path) {
	for _, p := range paths {
		items := globlist.Cut(p.Glob)
		// After the last mark, a comma may be part of a member's name.
		if len(items) < 2 || !slices.ContainsFunc(items[1:], namesMembers) {
			all = append(all, p)
			continue
		}
		for _, item := range items {
			all = append(all, Path{item, p.MayBeLiteral})
		}
	}
	return all
}

func namesMembers(glob string) bool {
	name, _, found := strings.Cut(glob, memberMark)
	return found && archive.ByName(name) != nil
}

// cutMembers parts a path such as a.zip!/dir/*.csv into the archive's and the glob of its members.
func (l *lister) cutMembers(p Path) (stored Path, glob string) {
	if !namesMembers(p.Glob) {
		return p, l.in.Members
	}
	name, glob, _ := strings.Cut(p.Glob, memberMark)
	if l.isDir(name + "!") {
		return p, l.in.Members
	}
	return Path{name, p.MayBeLiteral}, "/" + glob
}

func (l *lister) isDir(typed string) bool {
	loc, err := l.store.Resolve(typed)
	if err != nil {
		return false
	}
	info, err := l.store.Stat(loc)
	return err == nil && info.IsDir
}
