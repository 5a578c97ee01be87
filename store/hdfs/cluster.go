package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	gohdfs "github.com/colinmarc/hdfs/v2"
)

// limits keep a failing call under two minutes: patience, and then one last
// try, which may meet three silent hosts.
type limits struct {
	idle     time.Duration // of a connection that owes an answer
	patience time.Duration // for a restart or a failover
	greeting time.Duration // replaces patience until a NameNode has answered, as the address may be wrong
}

var defaultLimits = limits{idle: 20 * time.Second, patience: 45 * time.Second, greeting: 2 * time.Second}

// A cluster is the NameNodes behind one authority.
type cluster struct {
	authority string
	config    func() (*config, error)
	limits    limits

	// A client makes one call at a time. Listings spread over all of these
	// links, and everything else uses the first.
	links   [4]link
	listing atomic.Int32
	token   atomic.Pointer[gohdfs.Token] // of the latest login, for messages

	mu       sync.Mutex
	answered bool
	outage   outage
}

// An outage is a time without a NameNode. All calls share their patience with
// it, so that a job's many steps do not each wait in turn.
type outage struct {
	since     time.Time
	lastTry   time.Time
	restUntil time.Time // until then, calls fail with cause and do not try
	cause     error
}

// A link is a client, connected at first use.
type link struct {
	mu     sync.Mutex // held while connecting
	client atomic.Pointer[client]
}

// A client is the library's, with the settings for new files.
type client struct {
	*gohdfs.Client
	login
	conf        *config
	blockSize   int64
	replication int
	umask       fs.FileMode
	born        time.Time
}

func (cl *cluster) connect() (*client, error) {
	conf, err := cl.config()
	if err != nil {
		return nil, final{err}
	}
	options := gohdfs.ClientOptionsFromConf(conf.values)
	options.NamenodeDialFunc, options.DatanodeDialFunc = dialer(cl.limits.idle), dialer(cl.limits.idle)
	if options.Addresses, err = conf.namenodes(cl.authority); err != nil {
		return nil, final{err}
	}
	c := &client{conf: conf, born: time.Now()}
	if c.login, err = conf.identify(cl.authority, &options); err != nil {
		return nil, final{err}
	}
	cl.token.Store(c.token)
	if c.Client, err = gohdfs.NewClient(options); err != nil {
		return nil, err
	}
	c.limitKeyServer(cl.limits.idle)
	if err := c.learnDefaults(len(options.Addresses)); err != nil {
		go c.Close() // it waits for the library's own calls
		return nil, err
	}
	return c, nil
}

// learnDefaults also fills a cache that the library does not guard.
func (c *client) learnDefaults(namenodes int) error {
	defaults, err := c.ServerDefaults()
	// After a silent NameNode, it is the next call that goes to another.
	for ; err != nil && namenodes > 1; namenodes-- {
		defaults, err = c.ServerDefaults()
	}
	// A refusal of the whole connection answers no call, which is all that the library reports.
	if err != nil && !c.secure() && strings.Contains(err.Error(), "unexpected sequence number") {
		return because(fs.ErrPermission, "the NameNode turned us away, as it does if it requires Kerberos; set HADOOP_CONF_DIR to its configuration, and run kinit")
	}
	if err != nil {
		return err
	}
	replication, errReplication := c.conf.size("dfs.replication", int64(defaults.Replication))
	blockSize, errBlockSize := c.conf.size("dfs.blocksize", defaults.BlockSize)
	umask, errUmask := c.conf.umask()
	if err := cmp.Or(errReplication, errBlockSize, errUmask); err != nil {
		return final{err}
	}
	c.replication, c.blockSize, c.umask = int(replication), blockSize, umask
	return nil
}

// retry repeats op while its failure may pass.
func (cl *cluster) retry(op func(*client) error) error { return cl.retrySince(time.Now(), op) }

func (cl *cluster) retrySince(began time.Time, op func(*client) error) error {
	return cl.retryOn(&cl.links[0], began, op)
}

func (cl *cluster) retryInParallel(op func(*client) error) error {
	lane := int(cl.listing.Add(1)-1) % len(cl.links)
	defer cl.listing.Add(-1)
	return cl.retryOn(&cl.links[lane], time.Now(), op)
}

func (cl *cluster) retryOn(l *link, began time.Time, op func(*client) error) error {
	wait := backoff.NewExponentialBackOff()
	wait.InitialInterval, wait.MaxInterval = 50*time.Millisecond, time.Second
	_, err := backoff.Retry(context.Background(), func() (none struct{}, _ error) {
		tried := time.Now()
		err := cl.try(l, op)
		if deadline := cl.note(err, began, tried); err == nil || !mayPass(err) {
			return none, backoff.Permanent(err)
		} else if time.Now().After(deadline) {
			return none, backoff.Permanent(gaveUp{err})
		}
		return none, err
	}, backoff.WithBackOff(wait), backoff.WithMaxElapsedTime(0))
	return err
}

// Tickets and encryption keys expire, and the library renews neither.
const secureClientLife = 10 * time.Minute

func (cl *cluster) try(l *link, op func(*client) error) error {
	c, err := cl.clientOf(l)
	if err != nil {
		return err
	}
	err = op(c)
	if err != nil && c.secure() && time.Since(c.born) > secureClientLife && (mayPass(err) || isLoginFailure(err)) {
		l.client.CompareAndSwap(c, nil) // left open, for the leases that it holds
		return cl.try(l, op)
	}
	return err
}

func (cl *cluster) clientOf(l *link) (*client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	cl.mu.Lock()
	outage := cl.outage
	cl.mu.Unlock()
	if time.Now().Before(outage.restUntil) {
		return nil, resting{outage.cause}
	}
	if c := l.client.Load(); c != nil {
		return c, nil
	}
	tried := time.Now()
	c, err := cl.connect()
	cl.note(err, tried, tried) // before the next caller in line looks
	if err == nil {
		l.client.Store(c)
	}
	return c, err
}

// resting is the failure of an earlier try, given again.
type resting struct{ error }

// note records how a try ended, and returns when to give up on its call.
func (cl *cluster) note(err error, began, tried time.Time) time.Time {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	now, o := time.Now(), &cl.outage
	if !isUnreachable(err) {
		cl.answered, *o = true, outage{}
		return began.Add(cl.limits.patience)
	}
	patience := cl.limits.greeting
	if cl.answered || strings.Contains(err.Error(), "StandbyException") {
		patience = cl.limits.patience
	}
	if _, again := errors.AsType[resting](err); !again {
		if tried.Sub(o.lastTry) > cl.limits.patience {
			o.since = tried // nobody has looked for a while
		}
		o.cause, o.lastTry = err, now
		if now.Sub(o.since) > patience {
			o.restUntil = now.Add(2 * now.Sub(tried)) // a refusal is cheap to repeat; silence is not
		}
	}
	return o.since.Add(patience)
}

// open is the library's, but for names that cannot exist.
func (c *client) open(name string) (*gohdfs.FileReader, error) {
	if checkName(name) != nil {
		return nil, fs.ErrNotExist
	}
	r, err := c.Open(name)
	return r, c.blameKeyServer(err)
}

func (c *client) create(name string, replication int, mode fs.FileMode) (*gohdfs.FileWriter, error) {
	w, err := c.CreateFile(name, replication, c.blockSize, mode)
	return w, c.blameKeyServer(err)
}
