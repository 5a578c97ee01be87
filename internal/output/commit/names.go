package commit

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"

	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/internal/output/route"
	"mrfs/store"
)

// A namer gives each of a job's files a path of its own in one directory. These
// are the only rules on names, for a commit's plan as for a plain mount:
//
//   - The commit's own names, and the job's other directories, are out of bounds.
//   - What was there before is never overwritten, and no link is followed.
//   - Two files never share a path.
//   - A routed file whose path a directory needs is respelled.
type namer struct {
	dir     *Dir
	site    site
	files   map[string]*Piece // by path
	subdirs map[string]bool   // those that are needed, and whether each is new
}

// A site is where a namer's choices take effect: the directory itself, or a plan for it.
type site interface {
	// find returns what is at rel and will stay there, or nil.
	find(rel string) (*store.Info, error)
	mkdir(rel string) error
	move(p *Piece, rel string) error
}

func newNamer(d *Dir, s site) namer { return namer{d, s, map[string]*Piece{}, map[string]bool{}} }

// place puts p at rel, where it takes the place of a piece that is replaceable.
func (n namer) place(p *Piece, rel string, replaceable map[*Piece]bool) error {
	if err := steps(func() error { return n.dir.Admit(rel) }, func() error { return n.need(path.Dir(rel)) }); err != nil {
		return err
	}
	ours := n.files[rel]
	isNewDir, isDir := n.subdirs[rel]
	switch {
	case isDir && p.Routed:
		return n.place(p, route.Respell(rel), replaceable)
	case isNewDir || ours != nil && !replaceable[ours]:
		return n.dir.contested(rel)
	case ours == nil && p.At != n.dir.at(rel):
		old, err := n.site.find(rel)
		if err != nil {
			return err
		}
		if old != nil && old.IsDir && p.Routed && n.dir.Plain { // which cannot wait to see if a key needs that directory
			return n.place(p, route.Respell(rel), replaceable)
		}
		if err := n.dir.checkFits(rel, false, old); err != nil {
			return err
		}
	}
	if err := n.site.move(p, rel); err != nil {
		return err
	}
	if ours != nil {
		ours.At = ""
	}
	if n.files[p.Path] == p {
		delete(n.files, p.Path)
	}
	p.Path, n.files[rel] = rel, p
	return nil
}

// need sees to it that rel and its parents are directories.
func (n namer) need(rel string) error {
	if _, known := n.subdirs[rel]; known || rel == "." {
		return nil
	}
	if err := steps(func() error { return n.dir.Admit(rel) }, func() error { return n.need(path.Dir(rel)) }); err != nil {
		return err
	}
	if p := n.files[rel]; p != nil {
		if !p.Routed {
			return n.dir.contested(rel)
		}
		if err := n.place(p, route.Respell(rel), nil); err != nil {
			return err
		}
	}
	old, err := n.site.find(rel)
	if err == nil {
		err = n.dir.checkFits(rel, true, old)
	}
	if err != nil {
		return err
	}
	n.subdirs[rel] = old == nil
	if old != nil {
		return nil
	}
	return n.site.mkdir(rel)
}

// Admit refuses a path that is not this directory's to write.
func (d *Dir) Admit(rel string) error {
	if !result.IsRelative(rel) { // as when a route's {file} is only dots, once its suffix is cut off
		return Refuse(syscall.EINVAL, "%q is no path below %s; choose another name", rel, d.loc)
	}
	if result.Reserved(rel) {
		return Refuse(syscall.EPERM, "%s: the commit needs that name; choose another", d.at(rel))
	}
	for _, inner := range d.nested {
		if store.Within(rel, inner) {
			return Refuse(syscall.EPERM, "%s: another output of this job writes %s", d.at(rel), d.at(inner))
		}
	}
	return nil
}

// CheckFree tells a writer at once if an earlier job's file would stop the commit of a file or directory at rel.
func (d *Dir) CheckFree(rel string, isDir bool) error {
	if d.ifExists != Append {
		return nil
	}
	old, err := inDir{d}.find(rel)
	if err != nil {
		return err
	}
	return d.checkFits(rel, isDir, old)
}

// checkFits lets only a directory meet an old entry, and only one that is a real directory.
func (d *Dir) checkFits(rel string, isDir bool, old *store.Info) error {
	if old == nil || isDir && isRealDir(*old) {
		return nil
	}
	fix := "write another name"
	if slices.ContainsFunc(d.outputs, (*encode.Output).Joined) && d.ifExists == Append && !isDir {
		fix = "put {task} into the route's last name, so that each job has files of its own"
	}
	return Refuse(syscall.EEXIST, "%s exists and is not overwritten; move it away, or %s", d.at(rel), fix)
}

func isRealDir(info store.Info) bool { return info.IsDir && !info.IsLink }

func (d *Dir) contested(rel string) error {
	return Refuse(syscall.EEXIST, "two files would both become %s; give them different names", d.at(rel))
}

// Refuse returns a message of ours that a file system can answer with an errno.
func Refuse(errno syscall.Errno, format string, args ...any) error {
	return refusal{errno, fmt.Sprintf(format, args...)}
}

// IsRefusal reports whether err comes from [Refuse], and so would come again with the same options.
func IsRefusal(err error) bool { return errors.As(err, new(refusal)) }

type refusal struct {
	errno syscall.Errno
	text  string
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.errno }
