package links

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/app/api"
	"roost/app/internal/engine"
	"roost/app/internal/settings"
	"roost/proto/reticulum"
	"roost/radio/port"
	"roost/store"
)

// script is Links in an engine, with two networks and ports that do only what the test says.
type script struct {
	*Links
	t      *testing.T
	engine *engine.Engine
	db     *store.DB
	specs  []settings.Port
	now    time.Time
	ports  []*fakePort // all that were ever opened
	a, b   *fakeNetwork
	log    strings.Builder
}

type fakePort struct {
	sent   [][]byte
	closed bool
}

func (p *fakePort) Name() string      { return "fake" }
func (p *fakePort) Send(frame []byte) { p.sent = append(p.sent, frame) }
func (p *fakePort) Close()            { p.closed = true }

// fakeNetwork takes the frames that start with its name.
type fakeNetwork struct {
	name string
	left []uint64
}

func (n *fakeNetwork) Network() string                    { return n.name }
func (n *fakeNetwork) Up(time.Time, *Interface)           {}
func (n *fakeNetwork) Down(time.Time, *Interface)         {}
func (n *fakeNetwork) Left(_ time.Time, t uint64, _ bool) { n.left = append(n.left, t) }

func (n *fakeNetwork) Receive(_ time.Time, _ *Interface, frame []byte, seen *Packet) bool {
	seen.Fate = reticulum.Ours
	return string(frame[:1]) == n.name
}

type fakeHost struct{}

func (fakeHost) Offload(func(), func(time.Time)) {}
func (fakeHost) Wall() time.Time                 { return engine.EarliestDate }
func (fakeHost) Changed()                        {}

func newScript(t *testing.T, keys map[string]string) *script {
	db, err := store.Open("", store.Options{Rand: rand.NewChaCha8([32]byte{})})
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	set, err := settings.Settings{}.With(keys)
	check(t, err)
	s := &script{t: t, db: db, specs: set.Ports(), now: engine.EarliestDate}
	s.start()
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs the node anew, as after a crash.
func (s *script) start() {
	log := slog.New(slog.NewTextHandler(&s.log, nil))
	s.a, s.b = &fakeNetwork{name: "a"}, &fakeNetwork{name: "b"}
	s.engine = engine.New(s.now, engine.Config{Host: fakeHost{}, Store: s.db, Log: log})
	s.Links = New(Config{
		Turn: s.engine.NewTurn(), DB: s.db, Log: log, SpareHubs: true,
		Uptime: func() time.Duration { return 0 },
		Open: func(settings.Port) port.Port {
			s.ports = append(s.ports, &fakePort{})
			return s.port()
		},
	})
	load := func(time.Time, engine.Parts) (engine.Parts, error) { return engine.Parts{s.Links, s.a, s.b}, nil }
	check(s.t, s.engine.Start(s.now, s.Links, load))
	s.SetPorts(s.now, s.specs)
	s.pass(0)
}

func (s *script) port() *fakePort   { return s.ports[len(s.ports)-1] }
func (s *script) first() *Interface { return s.interfaces[0] }

// tell gives an event of the newest port.
func (s *script) tell(event port.Event) {
	event.Port = s.port()
	s.Event(s.now, event)
	s.pass(0)
}

// pass lets time go by, waking the engine when it asks to be.
func (s *script) pass(d time.Duration) {
	end := s.now.Add(d)
	for {
		check(s.t, s.engine.Settle(s.now))
		if s.now.Equal(end) {
			return
		}
		s.now = slices.MinFunc([]time.Time{end, s.engine.Wake(s.now)}, time.Time.Compare)
	}
}

func (s *script) faults() (all string) {
	for _, f := range s.Faults(s.now, []api.Fault{}) {
		all += f.Message + "\n"
	}
	return all
}
