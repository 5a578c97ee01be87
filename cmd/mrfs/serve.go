package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"mrfs/fsnode"
	"mrfs/internal/base/identity"
	"mrfs/internal/mapreduce/runner"
	"mrfs/internal/mount/control"
	"mrfs/internal/mount/mapdir"
	"mrfs/internal/output/rerun"
	"mrfs/internal/output/route"
	"mrfs/outputs"
	"mrfs/split"
)

// writersPatience is how long a commit waits for files that are being written.
const writersPatience = 10 * time.Second

// A session is a mounted job, from its mount to its commit or other end.
type session struct {
	dir      string
	plan     *split.Plan
	opener   *split.Opener
	outputs  *outputs.Job
	shuffle  *mapdir.Dir // nil without --reducers
	mount    *fsnode.Server
	listener *control.Listener

	// deciding is held while a client ends the mount, so that its own unmount is
	// not taken for an accident.
	deciding sync.Mutex
	ended    chan error
	// callOff ends when a commit is to be given up, if it still can be. Only exec
	// does that, as it can be run again.
	callOff context.Context
}

// serve mounts, calls ready, and returns when the mount has ended.
func serve(ctx context.Context, order serveOrder, log func(string), ready func(serverStart)) error {
	s := &session{ended: make(chan error, 1), callOff: context.Background()}
	if order.Private {
		s.callOff = ctx
	}
	if err := s.planUnless(ctx, order); err != nil {
		return err
	}
	var err error
	if s.listener, err = control.Listen(); err != nil {
		return err
	}
	defer s.listener.Close()
	cfg, err := outputsConfig(order.Job, s.plan, s.opener)
	if err != nil {
		return err
	}
	route.LimitMemory(order.Job.Shuffle.Memory)
	if order.Job.Shuffle.Reducers > 0 {
		if s.shuffle, err = mapdir.New(order.Job.Shuffle, order.Job.Tmp, warn); err != nil {
			return err
		}
		defer s.shuffle.Close()
	}
	receipt, err := s.openOutputs(cfg, order)
	if errors.Is(err, outputs.ErrCommitted) {
		warn(err.Error())
		ready(serverStart{Receipt: receipt})
		return nil
	} else if err != nil {
		return err
	}
	err = s.outputs.Failure()
	if err == nil {
		err = s.mountOn(order, log)
	}
	if err != nil {
		return cmp.Or(err, s.outputs.Abort())
	}
	go s.acceptClients()
	ready(serverStart{Mounted: true, Receipt: receipt})

	select {
	case err := <-s.ended:
		return err
	case <-ctx.Done():
	case <-s.mount.Done():
	}
	s.deciding.Lock()
	if len(s.ended) > 0 {
		return <-s.ended
	}
	if err := cmp.Or(s.detach(), s.outputs.Close()); err != nil || len(order.Job.Outputs) == 0 {
		return err
	}
	return fmt.Errorf("%s ended without a commit, so its outputs have no _SUCCESS; end a mount with mrfs unmount", order.Dir)
}

// openOutputs returns the receipt that exec is to remove if it ends well. A plain
// mount has none, as nothing tells what will be written to it.
func (s *session) openOutputs(cfg outputs.Config, order serveOrder) (receipt string, err error) {
	commands := identity.Of(order.Command) + identity.Of(order.Job.Shuffle)
	guard := rerun.NewGuard(stores, commands, s.plan)
	if order.Command != nil && !order.Job.OnlyNew {
		cfg.Fingerprint, cfg.FormerFingerprint = rerun.Fingerprint(commands, s.plan)
		cfg.Receipts = guard
	}
	cfg.Warn = warn
	s.outputs, err = outputs.Open(cfg)
	return guard.Receipt, err
}

// planUnless gives up when ctx ends: planning may read for long, and changes nothing.
func (s *session) planUnless(ctx context.Context, order serveOrder) error {
	planned := make(chan error, 1)
	go func() {
		err := control.Vacate(order.Dir)
		if err == nil {
			order.Job.Writes = true
			s.plan, s.opener, err = makePlan(order.Job)
		}
		if err == nil {
			err = checkPlace(order, s.plan)
		}
		planned <- err
	}()
	select {
	case err := <-planned:
		return err
	case <-ctx.Done():
		return errors.New("interrupted")
	}
}

// checkPlace refuses a mount that its own server would have to reach through.
func checkPlace(order serveOrder, plan *split.Plan) error {
	dir, err := stores.Resolve(order.Dir)
	if err != nil {
		return err
	}
	paths := control.Resolver{}
	refuse := func(relation, loc string) error {
		return fmt.Errorf("cannot mount on %s, which %s %s; choose another directory", order.Dir, relation, loc)
	}
	for _, in := range plan.Inputs {
		last := ""
		for _, f := range in.Files {
			// Files are many, and only a link can lead elsewhere than its directory does.
			way := filepath.Dir(f.Path)
			if f.IsLink {
				way = f.Path
			}
			if way != last && paths.Covers(dir, way) {
				return refuse("holds the input", f.Path)
			}
			last = way
		}
	}
	for _, out := range order.Job.Outputs {
		if paths.Covers(dir, out.Dir) {
			return refuse("holds the output", out.Dir)
		}
		if filepath.IsAbs(out.Dir) && paths.Covers(out.Dir, dir) {
			return refuse("lies in the output", out.Dir)
		}
	}
	if paths.Covers(dir, order.Job.Tmp) {
		return refuse("holds the --tmp directory", order.Job.Tmp)
	}
	if info, err := os.Stat(order.Job.Tmp); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a directory; check --tmp and $TMPDIR", order.Job.Tmp)
	}
	return nil
}

func (s *session) mountOn(order serveOrder, log func(string)) (err error) {
	if s.dir, err = control.Make(order.Dir); err != nil {
		return err
	}
	j := order.Job
	cfg := fsnode.Config{
		Plan: s.plan, Opener: s.opener, Outputs: s.outputs,
		Tmp: j.Tmp, CacheSize: j.CacheSize, ExactSizes: j.ExactSizes, AllowOther: j.AllowOther,
		Source: s.listener.Source, Log: log,
	}
	if s.shuffle != nil {
		cfg.Shuffle = s.shuffle
	}
	if s.mount, err = fsnode.Mount(s.dir, cfg); err != nil {
		return err
	}
	for _, in := range s.plan.Inputs {
		if len(in.Waiting) > 0 {
			say("left for the next job: " + runner.Waiting(in))
		}
	}
	for _, in := range s.plan.Inputs {
		if cfg.EstimatesSizes(in) {
			warn("ls -l shows a high estimate for each split of " + in.Name + " until it is named or opened; --exact-sizes makes it wait instead")
			break
		}
	}
	return nil
}

func (s *session) detach() error {
	if point := s.listener.Point(s.dir); point != nil {
		return point.Detach()
	}
	return nil
}

func (s *session) acceptClients() {
	for {
		client, err := s.listener.Accept()
		if err != nil {
			return
		}
		go s.answer(client)
	}
}

func (s *session) answer(client *control.Conn) {
	defer client.Close()
	request := client.Next()
	switch request {
	case "": // the client only wanted to see that we are listening
		return
	case control.Ping:
		client.Reply(nil)
		return
	case control.Sync:
		replyWithWarnings(client, s.outputs.Sync(context.Background()))
		return
	}
	s.deciding.Lock()
	defer s.deciding.Unlock()
	if len(s.ended) > 0 {
		client.Reply(errors.New("another mrfs unmount has just ended this mount"))
		return
	}
	if request == control.Prepare {
		client.Reply(s.awaitWriters())
		request = client.Next()
	}
	var err error
	switch request {
	case control.Commit:
		err = s.commit()
	case control.Abort:
		err = cmp.Or(s.detach(), s.outputs.Abort())
	default:
		return
	}
	if s.shuffle != nil {
		s.shuffle.Close()
	}
	replyWithWarnings(client, err)
	s.ended <- err
}

func replyWithWarnings(client *control.Conn, err error) {
	client.Warnings = takeHeldWarnings()
	client.Reply(err)
}

func (s *session) awaitWriters() error {
	ctx, cancel := context.WithTimeout(s.callOff, writersPatience)
	defer cancel()
	return s.outputs.WaitForWriters(ctx)
}

// commit ends the job, one way or the other.
func (s *session) commit() error {
	defer s.outputs.Close()
	if err := s.awaitWriters(); err != nil {
		return err
	}
	if err := s.mount.Failure(); err != nil {
		return fmt.Errorf("not committed: %w", err)
	}
	if err := s.opener.Check(s.plan); err != nil {
		return fmt.Errorf("not committed: %w", err)
	}
	_, err := s.outputs.Commit(s.callOff, runner.Provenance(s.plan, s.mount.Counters()))
	return err
}
