package control

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"roost/app"
	"roost/app/api"
	"roost/app/internal/logfile"
	"roost/app/internal/metrics"
)

const (
	lockWait = 20 * time.Second // for a command, or a node that is starting or stopping, to finish
	lockGap  = 20 * time.Millisecond
	// headStart lets a first `serve --name ada &` take the directory before the command on the next line does.
	headStart = 250 * time.Millisecond
	logName   = "roost.log"
	logBytes  = 1 << 20
)

// Open connects a command to the node that runs in dir or, if there is none, to
// one in this process that opens no port. That one keeps everybody else out, so
// close the connection before waiting for anything.
func Open(dir string, o app.Options) (api.Conn, error) {
	if _, err := os.Stat(filepath.Join(dir, "roost.db")); err != nil {
		time.Sleep(headStart)
	}
	o.Offline = true
	remote, node, err := dialOrStart(dir, o)
	if node == nil {
		return remote, err
	}
	return &host{Conn: node.Connect(), node: node}, nil
}

// Serve runs the node of dir in this process, with its socket, its log file and
// its metrics, until the connection is closed. It returns [app.ErrRunning] if
// another node answers there.
func Serve(dir string, o app.Options) (api.Conn, error) {
	h := &host{}
	o.Log = h.openLog(dir, o.Log)
	remote, node, err := dialOrStart(dir, o)
	if remote != nil {
		remote.Close()
		err = app.ErrRunning
	}
	if err != nil {
		h.closeLog()
		return nil, err
	}
	h.Conn, h.node = node.Connect(), node
	if err := h.offer(dir, o); err != nil {
		_ = h.Close() // the first error says more
		return nil, err
	}
	o.Log.Info("node started", "dir", dir, "pid", os.Getpid())
	h.stops = append(h.stops, func() { o.Log.Info("node stopping") })
	return h, nil
}

// dialOrStart waits out whoever holds the lock without answering on the socket.
func dialOrStart(dir string, o app.Options) (api.Conn, *app.Node, error) {
	for deadline := time.Now().Add(lockWait); time.Now().Before(deadline); time.Sleep(lockGap) {
		if remote, err := Dial(dir); !errors.Is(err, api.ErrNoNode) {
			return remote, nil, err
		}
		if err := checkOwner(dir); err != nil {
			return nil, nil, err
		}
		if node, err := app.Start(dir, o); !errors.Is(err, app.ErrRunning) {
			return nil, node, err
		}
	}
	return nil, nil, fmt.Errorf("another roost holds %s and does not answer; see whether it waits for a passphrase, or stop it", dir)
}

// checkOwner keeps root from leaving files in a node's directory that its owner cannot open.
func checkOwner(dir string) error {
	info, err := os.Stat(filepath.Join(dir, "roost.db"))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot use %s: %w; check --dir", dir, errors.Unwrap(err))
	}
	id := int(info.Sys().(*syscall.Stat_t).Uid)
	if id == os.Geteuid() {
		return nil
	}
	name := "'#" + strconv.Itoa(id) + "'"
	if owner, err := user.LookupId(strconv.Itoa(id)); err == nil {
		name = owner.Username
	}
	return fmt.Errorf("no node is running in %s, and its database belongs to %s; start the node, or run this with sudo -u %[2]s", dir, name)
}

// host is a connection to a node that ends with it.
type host struct {
	api.Conn
	node     *app.Node
	stops    []func() // before the node stops
	logStops []func() // after it
}

// openLog logs to the directory's file, and to also unless that is nil.
func (h *host) openLog(dir string, also *slog.Logger) *slog.Logger {
	handlers := []slog.Handler{slog.NewJSONHandler(logfile.New(filepath.Join(dir, logName), logBytes), nil)}
	if also != nil {
		handlers = append(handlers, also.Handler())
	}
	h.logStops = make([]func(), len(handlers))
	for i := range handlers {
		handlers[i], h.logStops[i] = logfile.Guard(handlers[i])
	}
	return slog.New(slog.NewMultiHandler(handlers...))
}

func (h *host) closeLog() {
	for _, stop := range h.logStops {
		stop()
	}
}

func (h *host) offer(dir string, o app.Options) error {
	settings, err := api.Settings.Call(h, api.None{})
	if err != nil {
		return err
	}
	values := map[string]string{}
	for _, s := range settings {
		values[s.Key] = s.Value
	}
	// A node on a hill goes on relaying without its metrics, or its group.
	if address := values["metrics"]; address != "" {
		if stop, err := metrics.Serve(address, h.Conn); err != nil {
			o.Log.Error("no metrics; choose another address and restart", "error", err)
		} else {
			h.stops = append(h.stops, stop)
		}
	}
	stop, err := listen(dir, values["access_group"], h.node.Connect)
	if err != nil && values["access_group"] != "" && o.Overrides["access_group"] == "" {
		o.Log.Error("only the owner can attach", "error", err)
		stop, err = listen(dir, "", h.node.Connect)
	}
	if err == nil {
		h.stops = append(h.stops, stop)
	}
	return err
}

func (h *host) Close() error {
	defer h.closeLog()
	for _, stop := range slices.Backward(h.stops) {
		stop()
	}
	return errors.Join(h.Conn.Close(), h.node.Close())
}
