package commit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"mrfs/store"
)

const (
	// aliveName is an object in a job's work, which without one would not exist.
	aliveName = "alive"
	// claimName, in a task's directory, holds the attempt that won until its record is there.
	claimName = "claim"
	// finishedName, in a commit's stage, says that only _SUCCESS is still to come.
	finishedName = "finished"
	// noteSuffix ends the name of a note.
	noteSuffix = ".upload"
	// uploaderVersion is that of notes and claims.
	uploaderVersion = 1
)

// An uploader publishes in an object store. A staged file is an upload to its
// final key that has not been completed, so nothing is renamed or copied, and
// nothing can be taken back.
//
// Uploads cost money and show in no listing of objects. So before each begins, a
// note in the job's work names its key, and whoever clears the work aborts all
// that is left there.
type uploader struct {
	storage
	objects store.ObjectStore
	dir     string

	mu sync.Mutex
	// known are the uploads that this publisher has begun or completed, by where they are staged.
	known map[string]*staged
}

type staged struct {
	store.Upload
	completed bool
}

type note struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
}

func (u *uploader) renames() bool                      { return false }
func (u *uploader) save(loc string, data []byte) error { return u.objects.Put(loc, data) }
func (u *uploader) begin(w Work) error                 { return u.objects.Put(w.at(aliveName), nil) }

func (u *uploader) begun(w Work) error {
	_, err := u.objects.Get(w.at(aliveName))
	return err
}

func (u *uploader) create(at, dest string) (store.Writer, error) {
	w, err := u.objects.Upload(dest)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(note{uploaderVersion, dest})
	if err != nil {
		return nil, err
	}
	u.remember(at, w.Upload(), false)
	if err := u.objects.Put(at+noteSuffix, data); err != nil {
		w.Abort()
		return nil, err
	}
	return uploadWriter{w, u, at}, nil
}

type uploadWriter struct {
	store.UploadWriter
	uploader *uploader
	at       string
}

func (w uploadWriter) Finish() error {
	err := w.UploadWriter.Finish()
	w.uploader.remember(w.at, w.Upload(), false)
	return err
}

func (u *uploader) remember(at string, upload store.Upload, completed bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.known[at] = &staged{upload, completed}
}

func (u *uploader) recall(at string) *staged {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.known[at]
}

// below lists where the known uploads in dir are staged.
func (u *uploader) below(dir string) (found []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for at := range u.known {
		if store.Within(at, dir) {
			found = append(found, at)
		}
	}
	return found
}

func (u *uploader) stamp(p *Piece) {
	if s := u.recall(p.At); s != nil && p.Upload == nil {
		p.Upload = &s.Upload
	}
}

func (u *uploader) holds(p *Piece) (bool, error) {
	if p.Upload == nil { // a pack
		return renamer{u.storage}.holds(p)
	}
	err := u.objects.CheckUpload(*p.Upload)
	return err == nil, unlessMissing(err)
}

func (u *uploader) complete(at string, upload store.Upload, overwrite bool) error {
	err := u.objects.Complete(upload, overwrite)
	if err == nil {
		u.remember(at, upload, true)
	}
	return err
}

func (u *uploader) show(at, dest string, overwrite bool) error {
	s := u.recall(at)
	if s == nil || s.Path != dest {
		return errBoundToName(dest)
	}
	return u.complete(at, s.Upload, overwrite)
}

func errBoundToName(dest string) error {
	return fmt.Errorf("a file would have to be renamed to %s, as a directory needs its name, and this store cannot rename; end the route in a suffix, such as .txt", dest)
}

// discard aborts its own uploads one by one, as another attempt may be writing to
// the same keys. Their notes stay for clear, which also finds the uploads whose
// start or end got no reply. Any other note is from before the job was resumed.
func (u *uploader) discard(at string) error {
	ats := []string{at}
	if u.recall(at) == nil {
		ats = u.below(at)
		objects, err := u.objects.ListTree(at)
		if err != nil {
			return err
		}
		objects = slices.DeleteFunc(objects, func(object store.Info) bool { return u.noted(object) != nil })
		if err := u.sweep(append(objects, store.Info{Path: at})); err != nil {
			return err
		}
	}
	return inParallel(u.traits, ats, func(_ int, at string) error {
		if s := u.recall(at); s.Ticket != "" && !s.completed {
			return u.objects.Abort(s.Upload)
		}
		return nil
	})
}

// noted returns the known upload of which object is the note, or nil.
func (u *uploader) noted(object store.Info) *staged {
	if at, isNote := strings.CutSuffix(object.Path, noteSuffix); isNote {
		return u.recall(at)
	}
	return nil
}

// removeObjects ignores a folder's marker that cannot go, since a gateway to a disk keeps it while it is in use.
func (u *uploader) removeObjects(objects []store.Info) error {
	var files []string
	for _, object := range objects {
		if !object.IsDir {
			files = append(files, object.Path)
		}
	}
	err := u.objects.RemoveMany(files)
	for _, object := range slices.Backward(objects) {
		if object.IsDir && err == nil {
			_ = u.Remove(object.Path)
		}
	}
	return err
}

func (u *uploader) clear(w Work) error {
	// From here on no attempt can begin.
	if err := u.Remove(w.at(aliveName)); err != nil {
		return err
	}
	objects, err := u.objects.ListTree(w.at())
	if err != nil {
		return err
	}
	// Large packs and shipped files are uploads too, with no note.
	if err := u.objects.AbortAll(w.at()); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return u.sweep(objects)
}

// sweep removes objects of a job's work, once it has aborted what the notes among them name.
func (u *uploader) sweep(objects []store.Info) error {
	err := inParallel(u.traits, objects, func(_ int, object store.Info) error {
		if s := u.noted(object); !strings.HasSuffix(object.Path, noteSuffix) || s != nil && s.completed && !s.Strays {
			return nil
		}
		return u.abortNoted(object.Path)
	})
	if err != nil {
		return err
	}
	return u.removeObjects(objects)
}

func (u *uploader) abortNoted(loc string) error {
	data, err := u.objects.Get(loc)
	if err != nil {
		return unlessMissing(err)
	}
	var n note
	if json.Unmarshal(data, &n) != nil || n.Version != uploaderVersion {
		return fmt.Errorf("%s is damaged or from a newer mrfs; remove it", loc)
	}
	if !store.Within(n.Path, u.dir) { // the directory was copied, and the upload is the original's
		return nil
	}
	return u.objects.AbortAll(n.Path)
}

// A claim is all that it takes to finish the commit of the attempt that made it.
type claim struct {
	Version  int            `json:"version"`
	Record   []byte         `json:"record"`
	Privates []store.Upload `json:"privates"`
}

// claim writes the task's record, if there is none. Private files must show before
// it does, so an attempt that has any first writes a claim. One that finds
// another's claim finishes it, since that attempt may have died.
func (u *uploader) claim(from, to string, record []byte) (won bool, err error) {
	winner := claim{Version: uploaderVersion, Record: record}
	for _, at := range u.below(from) {
		winner.Privates = append(winner.Privates, u.recall(at).Upload)
	}
	if len(winner.Privates) > 0 {
		if winner, err = u.stake(store.Join(to, claimName), winner); err != nil {
			return false, err
		}
	}
	err = inParallel(u.traits, winner.Privates, func(_ int, private store.Upload) error { return u.objects.Complete(private, true) })
	if err != nil {
		return false, err
	}
	first, err := u.writeFirst(store.Join(to, recordName), winner.Record)
	return bytes.Equal(first, record), err
}

// stake returns the first claim that was made at loc.
func (u *uploader) stake(loc string, own claim) (first claim, err error) {
	data, err := json.Marshal(own)
	if err == nil {
		data, err = u.writeFirst(loc, data)
	}
	if err == nil && (json.Unmarshal(data, &first) != nil || first.Version != uploaderVersion) {
		err = fmt.Errorf("%s is damaged or from a newer mrfs; run the job again without --resume", loc)
	}
	return first, err
}

// writeFirst creates loc unless it exists, and returns what it then holds.
func (u *uploader) writeFirst(loc string, data []byte) ([]byte, error) {
	switch err := store.WriteFile(u, loc, data); {
	case errors.Is(err, fs.ErrExist):
		return u.objects.Get(loc)
	case err != nil:
		return nil, err
	}
	return data, nil
}

func (u *uploader) claimed(dir string) (tasks []store.Info, err error) {
	objects, err := u.objects.ListTree(dir)
	for _, object := range objects {
		if path.Base(object.Path) == recordName {
			tasks = append(tasks, store.Info{Path: store.Dir(object.Path), IsDir: true})
		}
	}
	return tasks, err
}
