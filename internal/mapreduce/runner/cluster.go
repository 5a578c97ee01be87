package runner

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strconv"

	"mrfs/internal/output/spool"
	"mrfs/store"
)

// checkReach refuses the paths that this kind of cluster never sees.
func (r *run) checkReach() error {
	paths := slices.DeleteFunc(r.Plan.Paths(), r.Pipes.Has) // Pipes are shipped.
	for _, o := range r.Outputs.Outputs {
		paths = append(paths, o.Dir)
	}
	onlyHere := func(loc string) bool { return store.TraitsOf(r.store, loc).OSPaths }
	if i := slices.IndexFunc(paths, onlyHere); i >= 0 && r.engine.OnlyHDFS {
		return fmt.Errorf("the nodes cannot see %s; with --engine %s, inputs and outputs must be on HDFS or S3, as in hdfs:///path", paths[i], r.Engine)
	}
	return nil
}

// makeScratch makes the directory where a job with no output keeps its tasks'
// files. Nodes must see it, and do not share the system's temporary directory.
func (r *run) makeScratch() (dir string, remove func(), err error) {
	if r.engine.OnlyHDFS {
		home, err := r.HomeOnHDFS()
		dir = store.Join(home, ".mrfs-"+rand.Text())
		return dir, func() { _ = store.RemoveAll(r.store, dir) }, err
	}
	parent := r.Outputs.Tmp
	if r.engine.Remote && r.tmpIsDefault() {
		parent = r.spec.Dir
	}
	local, err := spool.NewDir(parent)
	if err != nil {
		return "", nil, err
	}
	return local.Path, func() { _ = local.Remove() }, nil
}

func (r *run) tmpIsDefault() bool { return r.Outputs.Tmp == store.Join(os.TempDir()) }

// ship copies the files that go with the tasks to where the nodes see them.
func (r *run) ship() error {
	shared := r.spec.Outputs.SharedDir()
	if err := store.RemoveAll(r.store, shared); err != nil { // a dead runner's rounds too
		return err
	}
	dir := store.Join(shared, "files")
	if err := r.store.Mkdir(dir); err != nil {
		return err
	}
	for i, file := range r.spec.Files {
		r.spec.Files[i].Location = store.Join(dir, strconv.Itoa(i))
		if err := copyFile(r.store, file.Location, r.spec.Files[i].Location); err != nil {
			return err
		}
	}
	return r.shipPipes(dir)
}
