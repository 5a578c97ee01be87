package split

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"time"

	"mrfs/internal/base/host"
	"mrfs/internal/input/ledger"
	"mrfs/reader"
	"mrfs/store"
)

// While a log is being copied or compressed its lines are in two files, and only-new would
// take the copy for a second file. So a recent copy is given a moment, in which rotation goes
// on to truncate or remove the log, and the job then fails.
const (
	recentCopy    = time.Hour
	rotationPause = time.Second
)

// awaitRotation fails with [ErrChanged] if it has caught a rotation halfway.
func (s *sifter) awaitRotation(p *InputPlan) error {
	var byName map[string][]store.Info
	var pairs [][2]store.Info
	for _, f := range p.Files {
		age := min(time.Since(f.ModTime), time.Since(time.Unix(0, f.Born)))
		// Where files go by their path, a known one may be the next copy under that name.
		known := s.survey.Knows(ledger.StampOf(f.Info).File) && !host.Renumbers(f.Path)
		// An object shows only when it is whole, and is not rotated.
		if age >= recentCopy || f.Size == 0 || f.Version != "" || f.Member != nil || known {
			continue
		}
		if byName == nil {
			byName = map[string][]store.Info{}
			for _, info := range s.listing {
				byName[path.Base(info.Path)] = append(byName[path.Base(info.Path)], info)
			}
		}
		// A copy is named after its log: app.log.1, app.log.1.gz or app.log-20240501.
		name := path.Base(f.Path)
		for i := range len(name) {
			if name[i] != '.' && name[i] != '-' && name[i] != '_' {
				continue
			}
			for _, log := range byName[name[:i]] {
				if s.mayBeCopy(f.Info, log, p.Reader) {
					pairs = append(pairs, [2]store.Info{f.Info, log})
					// logrotate syncs the copy before it goes on, which for a large one takes
					// many seconds. Ours ends when that does. It is only a way to wait.
					_ = s.store.Sync(f.Path)
				}
			}
		}
	}
	if len(pairs) > 0 {
		time.Sleep(rotationPause)
	}
	for _, pair := range pairs {
		copied, log := pair[0], pair[1]
		now, err := s.store.Stat(copied.Path)
		if err != nil || now.Size != copied.Size || !s.mayBeCopy(copied, log, p.Reader) || errors.Is(newSource(s.store, &File{Info: log}).checkName(), ErrChanged) {
			return fmt.Errorf("%s is being rotated; %w, so start it again", log.Path, ErrChanged)
		}
	}
	return nil
}

// mayBeCopy is also true if either cannot be read, as when the copy is half compressed.
func (s *sifter) mayBeCopy(copied, log store.Info, o reader.Options) bool {
	var heads [2][]byte
	for i, info := range []store.Info{copied, log} {
		err := s.withContent(&File{Info: info, Live: o.CodecOf(info.Path) == ""}, o, func(_ *source, _ *reader.File, content *ledger.Sampler) error {
			heads[i] = content.Head()
			return nil
		})
		if err != nil {
			return true
		}
	}
	return bytes.HasPrefix(heads[1], heads[0])
}
