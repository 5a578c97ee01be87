package outputs

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"mrfs/internal/output/encode"
	"mrfs/internal/output/spool"
	"mrfs/store"
)

// Config describes a job's outputs.
type Config struct {
	Store   store.Store
	Outputs []Output
	// Atomic keeps all files under _temporary until the commit. Tasks' files
	// stay there in any case.
	Atomic bool
	// Resume goes on with the committed tasks of a job that saved its state and
	// did not commit, if there is one.
	Resume bool
	// Fingerprint, if set, is equal for jobs that do the same to the same input.
	// It keeps a job that died just after its commit from being done twice; see
	// [ErrCommitted].
	Fingerprint string
	// Tmp is a local directory for spools; by default the system's.
	Tmp string
	// CacheSize bounds the spools, in bytes; by default 4 GiB.
	CacheSize int64
	// NUL ends records with NUL instead of LF.
	NUL bool
	// Inputs are the locations of the files read, which replace must not remove.
	Inputs []string
	// Header is the input's header row, if it has one. HeaderRepeats says that
	// each split starts with it, so that writers may pass it through.
	Header        string
	HeaderRepeats bool
	// Separator parts CSV fields. If it is empty, the header or first row decides.
	Separator string
}

func (c Config) layout() encode.Layout {
	return encode.Layout{NUL: c.NUL, Header: c.Header, HeaderRepeats: c.HeaderRepeats, Separator: c.Separator}
}

var errEnded = refusal{syscall.EROFS, "the job's outputs are closed"}

// A Job holds the locks on its outputs' directories until Commit succeeds or
// Abort or Close is called. It is safe for concurrent use.
type Job struct {
	cfg     Config
	st      storage
	id      string
	formats []*format
	dirs    []*dir // the first also holds the tasks and the state
	files   *tree

	hasTasks  atomic.Bool
	resumable atomic.Bool
	state     []byte

	ending    sync.Mutex
	ended     bool
	unsettled []*journal // of a commit that is under way, or could not be undone
}

// Open locks the outputs' directories, making them if need be. It finishes or
// undoes a commit that died there, clears what dead jobs left, and applies
// if-exists. A directory in use gives [store.ErrLocked].
func Open(cfg Config) (*Job, error) {
	j := &Job{cfg: cfg, st: storage{cfg.Store}, id: time.Now().UTC().Format("20060102T150405") + "-" + randomName()}
	var err error
	if j.formats, err = newFormats(cfg.Store, cfg.Outputs, cfg.layout()); err != nil {
		return nil, err
	}
	spool.Sweep(cfg.Tmp)
	j.files = newTree(cfg.Tmp, cmp.Or(cfg.CacheSize, 4<<30))
	if err := steps(j.lockDirs, j.takeOver, j.beginDirs); err != nil {
		_ = j.Close()
		return nil, err
	}
	return j, nil
}

func randomName() string { return strings.ToLower(rand.Text()[:8]) }

// ID names this job, and is kept by a resumed one.
func (j *Job) ID() string { return j.id }

func (j *Job) lockDirs() error {
	for _, f := range j.formats {
		d, err := lockDir(j.st, f.Dir, j.dirs)
		if err != nil {
			return f.Wrap(err)
		}
		if !slices.Contains(j.dirs, d) {
			j.dirs = append(j.dirs, d)
		}
		if err := d.add(f); err != nil {
			return f.Wrap(err)
		}
		j.files.addRoot(f, d)
	}
	return nil
}

func (j *Job) beginDirs() error {
	for _, d := range j.dirs {
		if err := cmp.Or(d.noteNested(j.dirs), d.checkExisting(j.cfg.Inputs)); err != nil {
			return d.formats[0].Wrap(err)
		}
	}
	for _, d := range j.dirs {
		d.direct = !j.cfg.Atomic && cmp.Or(d.ifExists, ifExistsFail) == ifExistsFail
		if err := d.begin(j.id, j.cfg.Tmp); err != nil {
			return d.formats[0].Wrap(err)
		}
	}
	return nil
}

// Abort ends the job and removes all that it wrote. It does nothing once the job has ended.
func (j *Job) Abort() error { return j.end(true) }

// Close ends the job without a commit. A plain mount's closed files are
// delivered and kept, and a job that saved its state can be resumed; all else is
// removed. It does nothing once the job has ended.
func (j *Job) Close() error { return j.end(false) }

func (j *Job) end(abort bool) error {
	j.ending.Lock()
	defer j.ending.Unlock()
	if j.ended {
		return nil
	}
	j.files.stop(!abort)
	err := j.undoCommit()
	for _, d := range j.dirs {
		switch {
		case !d.direct || d.work == "" || j.unsettled != nil || d.lock.Check() != nil:
		case abort:
			err = cmp.Or(err, d.withdrawAll())
		default:
			err = cmp.Or(err, j.keepClosedFiles(d))
		}
	}
	err = cmp.Or(err, j.release(j.unsettled != nil || !abort && j.resumable.Load()))
	for _, d := range slices.SortedFunc(slices.Values(j.dirs), func(a, b *dir) int { return len(b.loc) - len(a.loc) }) {
		d.removeIfCreated()
	}
	return err
}

// keepClosedFiles shows what a plain mount's packs hold, as no commit will.
func (j *Job) keepClosedFiles(d *dir) error {
	joined, err := d.join(context.Background(), j.files.packs())
	if err == nil {
		err = d.show(joined, nil)
	}
	if len(d.placed) == 0 {
		return cmp.Or(err, d.withdrawAll())
	}
	return err
}

func (j *Job) release(keepWork bool) error {
	j.ended = true
	j.files.stop(false)
	err := j.files.removeSpools()
	for _, d := range j.dirs {
		err = cmp.Or(err, d.release(keepWork))
	}
	return err
}
