package fsnode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// smallInput is the stored size up to which a listing waits for decoding.
const smallInput = 64 << 20

// EstimatesSizes reports whether a listing shows estimates for an input's splits
// until they are used, as far as its first file tells.
func (c Config) EstimatesSizes(in *split.InputPlan) bool {
	return in.Access != reader.Probed && !c.alwaysExact(in)
}

func (c Config) alwaysExact(in *split.InputPlan) bool {
	return c.ExactSizes || in.StoredSize() <= smallInput
}

// An input is the state behind one input's directories.
type input struct {
	tree *tree
	*split.InputPlan
	alwaysExact bool
}

func newInput(t *tree, plan *split.InputPlan) *input {
	return &input{t, plan, t.cfg.alwaysExact(plan)}
}

// index finds a split by name, or gives -1.
func (in *input) index(name string) int {
	i, found := slices.BinarySearchFunc(in.Splits, name, func(s split.Split, name string) int { return strings.Compare(s.Name, name) })
	if !found {
		return -1
	}
	return i
}

// perm lets other users, under allow-other, read only what they could read at its source.
func (in *input) perm(s split.Split) uint32 {
	private := func(p split.Part) bool {
		return !anyoneMayRead(p.File.Stored().Path, store.TraitsOf(in.tree.cfg.Opener.Store(), p.File.Path))
	}
	if in.tree.cfg.AllowOther && slices.ContainsFunc(s.Parts, private) {
		return 0o400
	}
	return 0o444
}

func anyoneMayRead(loc string, traits store.Traits) bool {
	if !traits.OSPaths {
		return false
	}
	name, err := filepath.EvalSymlinks(loc)
	for need := os.FileMode(0o044); err == nil; name, need = filepath.Dir(name), 0o011 {
		if info, err := os.Stat(name); err != nil || info.Mode()&need != need {
			return false
		}
		if name == "/" {
			return true
		}
	}
	return false
}

func lastModified(s split.Split) time.Time {
	newest := slices.MaxFunc(s.Parts, func(a, b split.Part) int { return a.File.ModTime.Compare(b.File.ModTime) })
	return newest.File.ModTime
}
