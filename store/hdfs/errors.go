package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"syscall"
	"unicode/utf8"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/store"
)

// A remoteError is an exception from the NameNode.
type remoteError interface {
	error
	gohdfs.Error
}

// final marks a failure that no retry can mend.
type final struct{ error }

func (e final) Unwrap() error { return e.error }

// dataFailure marks a failure between this client and the DataNodes, or the key server.
type dataFailure struct{ error }

func (e dataFailure) Unwrap() error { return e.error }

// gaveUp marks a failure that outlasted the retries.
type gaveUp struct{ error }

func (e gaveUp) Unwrap() error { return e.error }

// An explained error has our words, and matches the standard errors for its cause.
type explained struct {
	text   string
	causes []error
}

func (e explained) Error() string   { return e.text }
func (e explained) Unwrap() []error { return e.causes }

func because(cause error, format string, args ...any) error {
	return explained{fmt.Sprintf(format, args...), []error{cause}}
}

func checkName(name string) error {
	// The NameNode would turn bad bytes into U+FFFD, and so give two files one name.
	if strings.Contains(name, ":") || !utf8.ValidString(name) {
		return because(fs.ErrInvalid, "HDFS allows no colon or invalid UTF-8 in a name")
	}
	return nil
}

// checkReplicated refuses striped files, which the library would read and write as garbage.
func checkReplicated(info fs.FileInfo, fix string) error {
	if status(info).GetEcPolicy() != nil {
		return final{striped(fix)}
	}
	return nil
}

func striped(fix string) error {
	return because(errors.ErrUnsupported, "erasure coding is not supported; %s", fix)
}

const (
	fixStripedInput  = "copy the file to a replicated directory with hadoop distcp"
	fixStripedOutput = "write to a replicated directory, or see hdfs ec -setPolicy -replicate"
)

var javaPrefix = regexp.MustCompile(`^([a-z0-9]+\.)+\w+Exception: `)

// exception returns the short class name of an exception from the NameNode, and its message on one line.
func exception(err error) (class, message string) {
	remote, ok := errors.AsType[remoteError](err)
	if !ok {
		return "", ""
	}
	class = remote.Exception()
	message, _, _ = strings.Cut(remote.Message(), "\n\tat ")
	message = strings.Join(strings.Fields(message), " ")
	return class[strings.LastIndexAny(class, ".$")+1:], javaPrefix.ReplaceAllString(message, "")
}

// isVerdict reports whether err is an answer about the request itself.
func isVerdict(err error) bool {
	for _, verdict := range []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid} {
		if errors.Is(err, verdict) {
			return true
		}
	}
	_, ok := errors.AsType[final](err)
	return ok || isLoginFailure(err)
}

// The library flattens what goes wrong while it connects into text.
func isLoginFailure(err error) bool {
	text := err.Error()
	return strings.Contains(text, "SASL handshake") && !networkTrouble.MatchString(text)
}

var networkTrouble = regexp.MustCompile(`was silent|closed the connection|connection reset|broken pipe|StandbyException|RetriableException`)

// isUnreachable reports whether no NameNode answered.
func isUnreachable(err error) bool {
	if err == nil || isVerdict(err) {
		return false
	}
	_, data := errors.AsType[dataFailure](err)
	_, remote := errors.AsType[remoteError](err)
	return !data && !remote
}

func mayPass(err error) bool {
	if isVerdict(err) {
		return false
	}
	switch class, message := exception(err); class {
	case "", "RetriableException", "NotReplicatedYetException", "RecoveryInProgressException":
		return true
	case "SafeModeException":
		return !strings.Contains(message, "turned on manually") && !strings.Contains(message, "Resources are low")
	case "IOException":
		return strings.Contains(message, "minReplication") // DataNodes may be yet to report
	}
	return false
}

// explain turns the library's error into one line with the location, the cause and the fix.
func (cl *cluster) explain(verb, loc string, err error) error {
	if err == nil {
		return nil
	}
	cause := cl.cause(loc, err)
	if _, late := errors.AsType[gaveUp](err); late {
		cause = explained{cause.Error(), []error{cause, os.ErrDeadlineExceeded}}
	}
	return &fs.PathError{Op: verb, Path: loc, Err: cause}
}

func (cl *cluster) cause(loc string, err error) error {
	if ours, ok := errors.AsType[final](err); ok {
		return ours.error
	}
	if ours, ok := errors.AsType[explained](err); ok {
		return ours
	}
	class, message := exception(err)
	switch {
	case class == "AccessControlException":
		return cl.explainDenial(loc)
	case class != "":
		return explainException(class, message)
	case errors.Is(err, fs.ErrNotExist):
		return syscall.ENOENT
	case errors.Is(err, syscall.ENOTEMPTY):
		return syscall.ENOTEMPTY
	case errors.Is(err, fs.ErrExist):
		return syscall.EEXIST
	case errors.Is(err, fs.ErrPermission):
		return cl.explainDenial(loc)
	}
	text := err.Error()
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		text = inner.Err.Error()
	}
	text = strings.TrimPrefix(text, "no available namenodes: ")
	switch token := cl.token.Load(); {
	case strings.Contains(text, "does not offer qop"):
		return because(errors.ErrUnsupported, "%s, and %s does not", needsPlainCalls, cl.namenodes())
	case isLoginFailure(err) && token != nil:
		return because(fs.ErrPermission, "%s refused the delegation token for %s (%s); it has expired, was cancelled or is another cluster's, so get a new one, or unset %s and run kinit",
			cl.namenodes(), token.Service, text, tokenVariable)
	case isLoginFailure(err):
		return because(fs.ErrPermission, "Kerberos login to %s failed (%s); run kinit, and check dfs.namenode.kerberos.principal", cl.namenodes(), text)
	case strings.Contains(text, "StandbyException"):
		return fmt.Errorf("no NameNode at %s is active; in an HA cluster, name the nameservice", cl.namenodes())
	case strings.Contains(text, "no namenode addresses"): // the library's words while it shuns them all
		return fmt.Errorf("cannot reach the NameNode at %s", cl.namenodes())
	case isUnreachable(err):
		return fmt.Errorf("cannot reach the NameNode at %s: %s", cl.namenodes(), text)
	}
	return errors.New(text)
}

func (cl *cluster) namenodes() string {
	if conf, err := cl.config(); err == nil {
		if addresses, err := conf.namenodes(cl.authority); err == nil {
			return strings.Join(addresses, " or ")
		}
	}
	return cl.authority
}

func explainException(class, message string) error {
	switch {
	case class == "SafeModeException" || strings.Contains(message, "safe mode"):
		return because(syscall.EROFS, "the NameNode is in safe mode; wait for it to leave, or see hdfs dfsadmin -safemode get")
	case strings.Contains(class, "Quota"):
		return because(syscall.EDQUOT, "over quota (%s); remove files, or see hadoop fs -count -q", message)
	case strings.Contains(message, "erasure coding policy"):
		return striped(fixStripedOutput)
	case class == "ParentNotDirectoryException":
		return syscall.ENOTDIR
	case class == "FileNotFoundException":
		return syscall.ENOENT
	case class == "PathComponentTooLongException":
		return syscall.ENAMETOOLONG
	}
	return fmt.Errorf("the NameNode refused: %s", message)
}

// explainDenial tells a real refusal from a path that leads through a file,
// which the NameNode reports in the same way.
func (cl *cluster) explainDenial(loc string) error {
	c, err := cl.clientOf(&cl.links[0])
	if err != nil {
		return syscall.EACCES
	}
	_, name := store.Cut(loc)
	for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
		info, err := c.Stat(dir)
		if err == nil && !info.IsDir() {
			return syscall.ENOTDIR
		}
		if !errors.Is(err, fs.ErrPermission) {
			break
		}
	}
	fix := "set HADOOP_USER_NAME to act as another"
	if c.secure() {
		fix = "run kinit to act as another"
	}
	return because(syscall.EACCES, "permission denied to the HDFS user %s; %s", c.User(), fix)
}
