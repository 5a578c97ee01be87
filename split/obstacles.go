package split

import (
	"fmt"
	"syscall"

	"golang.org/x/sync/errgroup"

	"mrfs/internal/base/host"
	"mrfs/store"
)

// findObstacles looks into the files whose content may keep them from being cut.
func (p *InputPlan) findObstacles(st store.Store) error {
	const atOnce = 16
	var group errgroup.Group
	group.SetLimit(atOnce)
	limit := p.limit()
	for _, f := range p.Files {
		// To look into a compressed file may take long, and a small one stays whole anyway.
		if f.Size <= p.sizing(f, limit).Size || f.streams() || !p.Reader.MayHaveObstacle(f.Path) {
			continue
		}
		group.Go(func() (err error) {
			src := newSource(st, f)
			if err := src.open(); err != nil {
				return err
			}
			defer src.close()
			f.Obstacle, err = src.reader(p.Reader, nil).Obstacle()
			f.Splittable = f.Splittable && f.Obstacle == ""
			return err
		})
	}
	return group.Wait()
}

// warnOfObstacles tells where the option split-compressed could not be honoured.
func (p *InputPlan) warnOfObstacles(warn func(string)) {
	if p.Reader.RecordsPerSplit() > 0 {
		return
	}
	var whole []*File
	for _, f := range p.Files {
		if f.Obstacle != "" {
			whole = append(whole, f)
		}
	}
	if len(whole) == 0 {
		return
	}
	message := fmt.Sprintf("%s stays one split despite --split-compressed: %s", whole[0].Path, whole[0].Obstacle)
	if len(whole) > 1 {
		message += fmt.Sprintf(" (%d files stay whole in all)", len(whole))
	}
	warn(message)
}

// identity changes whenever the file's bytes do, for an index that outlives the job.
// A local file's change time is part of it, since a program can set the other back.
func (s *source) identity() string {
	f, changed := s.file, int64(0)
	var stat syscall.Stat_t
	if store.TraitsOf(s.store, f.Path).OSPaths && syscall.Stat(f.Path, &stat) == nil {
		changed = stat.Ctim.Nano()
	}
	return fmt.Sprintf("%q %d %d %d %d %q %d", f.Path, f.Size, f.ModTime.UnixNano(), host.LastingID(f.Path, f.ID), f.Born, f.Version, changed)
}
