package outputs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mrfs/internal/base/warning"
	"mrfs/internal/format/dialect"
	"mrfs/internal/output/commit"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/internal/output/spool"
	"mrfs/internal/output/tree"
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
	// FormerFingerprint, if set, is the one that an earlier release gave the same job.
	FormerFingerprint string
	// Receipts, if set with Fingerprint, do that for an append whatever runs in
	// between, and however its input changes.
	Receipts Receipts
	// Warn, if set, is told what a commit did that the user may not expect, and of
	// doubtful rows in the files of the tree.
	Warn func(message string)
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
	// Dialect, if set, is that of the input's rows, as its plan has it.
	Dialect dialect.Rules
	// Table makes each writer's first record its header. The headers of an output must
	// be equal, and each of its files starts with one.
	Table bool
	// Mapped means that commands stand between the input and the outputs, so a
	// column that Header lacks may yet be in a header that they write.
	Mapped bool
}

func (c Config) layout() encode.Layout {
	return encode.Layout{
		NUL: c.NUL, Header: c.Header, HeaderRepeats: c.HeaderRepeats, Separator: c.Separator,
		Dialect: c.Dialect, Table: c.Table, Mapped: c.Mapped,
	}
}

// A Job holds the locks on its outputs' directories until Commit succeeds or
// Abort or Close is called. It is safe for concurrent use.
type Job struct {
	cfg   Config
	tasks Tasks
	group commit.Group
	files *tree.Tree

	hasTasks  atomic.Bool
	resumable atomic.Bool
	state     []byte
	receipt   []byte // nil if the job leaves none

	warned warning.Set

	ending sync.Mutex
	ended  bool
}

// Open locks the outputs' directories, making them if need be. It finishes or
// undoes a commit that died there, clears what dead jobs left, and applies
// if-exists. A directory in use gives [store.ErrLocked].
func Open(cfg Config) (*Job, error) {
	j := &Job{cfg: cfg, files: tree.New(cfg.Tmp, cmp.Or(cfg.CacheSize, 4<<30))}
	if err := j.open(); err != nil {
		_ = j.Close()
		return nil, err
	}
	return j, nil
}

func (j *Job) open() error {
	spec := &j.tasks.spec
	spec.JobID = time.Now().UTC().Format("20060102T150405") + "-" + commit.RandomName()
	spec.Outputs, spec.Layout, spec.Reserved = slices.Clone(j.cfg.Outputs), j.cfg.layout(), map[string]string{}
	for _, o := range spec.Outputs {
		spec.Reserved[o.Name] = store.TraitsOf(j.cfg.Store, o.Dir).Reserved
	}
	if err := j.tasks.prepare(); err != nil {
		return err
	}
	spool.Sweep(j.cfg.Tmp)
	for _, o := range j.tasks.outputs {
		d, err := j.group.Lock(j.cfg.Store, o)
		if err != nil {
			return o.Wrap(err)
		}
		o.Warn = j.warn
		j.files.AddRoot(o, d)
	}
	for i, o := range j.tasks.outputs {
		spec.Outputs[i] = Output(o.Options)
	}
	if err := j.takeOver(); err != nil {
		return err
	}
	if err := j.issueReceipt(); err != nil {
		return err
	}
	return j.group.Begin(j.ID(), j.cfg.Tmp, j.cfg.Atomic, j.cfg.Inputs)
}

// ID names this job, and is kept by a resumed one.
func (j *Job) ID() string { return j.tasks.spec.JobID }

// Provenance is what a commit records of the job, in each .manifest.json.
type Provenance struct {
	Inputs   []Input
	Counters map[string]int64
	// Ledger is what a job under the option only-new has read, and is committed with its files.
	Ledger  []byte
	Skipped Skipped
	// Tasks is how many must have committed. If fewer are found, the commit is refused.
	Tasks int
}

// Skipped is the input's records that a job went on without. Rows, which describe
// them, become a file under _skipped in the directory of the output named.
type Skipped struct {
	Count  int64
	Rows   []byte
	Output string
}

// An Input is one file that a job read.
type Input struct {
	// Name is the named input that the file belongs to.
	Name string
	Path string
	Size int64
}

// A Total is what a job wrote to one output.
type Total struct {
	Name  string
	Dir   string
	Files int
	Bytes int64
}

// Commit publishes the job's files and committed tasks, durably, and ends the
// job. It returns a Total for each output.
//
// It is refused while a file is open for writing, and if any write or delivery
// failed. It gives up if ctx ends before its first change to a directory. After an
// error the directories hold what they held before, and the job must still be
// ended by Abort or Close.
func (j *Job) Commit(ctx context.Context, from Provenance) ([]Total, error) {
	j.ending.Lock()
	defer j.ending.Unlock()
	if j.ended {
		return nil, tree.ErrEnded
	}
	files, err := j.commit(ctx, from)
	if err != nil {
		j.files.Unseal()
		return nil, err
	}
	// The result stands. What cannot be cleared now, the next job clears.
	j.ended = true
	_ = cmp.Or(j.files.Stop(false), j.group.Release(false))
	return j.totals(files), nil
}

func (j *Job) commit(ctx context.Context, from Provenance) ([]*commit.Piece, error) {
	if err := j.files.Seal(ctx); err != nil {
		return nil, err
	}
	if err := j.files.Failure(); err != nil {
		return nil, fmt.Errorf("not committed: %w", err)
	}
	content, err := j.files.Content()
	if err != nil {
		return nil, err
	}
	if j.hasTasks.Load() {
		pieces, err := j.home().TaskPieces(from.Tasks)
		if err != nil {
			return nil, err
		}
		content.Pieces = append(content.Pieces, pieces...)
	}
	content.Manifest = result.Manifest{Job: j.ID(), Fingerprint: j.fingerprint(), Counters: from.Counters, Skipped: from.Skipped.Count}
	content.Skipped, content.SkippedWith = from.Skipped.Rows, from.Skipped.Output
	content.Manifest.Inputs = make([]result.File, len(from.Inputs))
	for i, in := range from.Inputs {
		content.Manifest.Inputs[i] = result.NewFile(in.Name, in.Path, in.Size)
	}
	content.Receipt, content.Ledger = j.receipt, from.Ledger
	files, warnings, err := j.group.Commit(ctx, content)
	if err == nil {
		warnings = append(warnings, commit.UnevenSeparators(j.tasks.outputs, content.Pieces))
	}
	for _, message := range warnings {
		j.warn(message)
	}
	return files, err
}

func (j *Job) warn(message string) {
	if j.cfg.Warn != nil && message != "" && j.warned.Add(message) {
		j.cfg.Warn(message)
	}
}

func (j *Job) totals(files []*commit.Piece) []Total {
	totals := make([]Total, len(j.cfg.Outputs))
	byName := map[string]*Total{}
	for i, o := range j.cfg.Outputs {
		totals[i] = Total{Name: o.Name, Dir: o.Dir}
		byName[o.Name] = &totals[i]
	}
	for _, file := range files {
		byName[file.Output].Files++
		byName[file.Output].Bytes += file.Size
	}
	return totals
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
	j.ended = true
	stopped := j.files.Stop(!abort)
	return cmp.Or(j.group.Abandon(abort, j.files.Packs()), stopped, j.group.Release(!abort && j.resumable.Load()))
}
