package links

import (
	"slices"
	"strings"
	"testing"
	"time"

	"roost/app/internal/settings"
	"roost/proto/airtime"
	"roost/proto/reticulum"
	"roost/radio"
	"roost/radio/port"
)

var (
	toHub   = map[string]string{"connect": "hub:4242"}
	onRadio = map[string]string{"radio.port": "/dev/rnode", "radio.region": "eu868", "radio.freq": "868200000"}

	up       = port.Event{Kind: port.Up}
	question = Packet{Fate: reticulum.Ours, Asks: true}
)

func TestAFrameLeavesOnlyWithItsTurn(t *testing.T) {
	s := newScript(t, toHub)
	s.tell(up)
	s.Transmit(s.now, s.first(), []byte("lost"), Packet{})
	s.Pause(s.now)
	s.Resume(s.now)
	s.Transmit(s.now, s.first(), []byte("kept"), Packet{})
	if len(s.port().sent) > 0 {
		t.Fatal("a frame left before the commit")
	}
	s.pass(0)
	if sent := s.port().sent; len(sent) != 1 || string(sent[0]) != "kept" {
		t.Errorf("sent %q", sent)
	}
}

func TestEachNetworkHasTicketsOfItsOwn(t *testing.T) {
	s := newScript(t, onRadio)
	s.tell(up)
	for _, from := range []*fakeNetwork{s.a, s.b} {
		s.Enqueue(s.now, s.first(), from, radio.Packet{Data: []byte(from.name), Ticket: radio.Ticket{Number: 1 << 63}})
	}
	s.Withdraw(s.a, 1<<63)
	s.pass(0)
	s.tell(port.Event{Kind: port.Sent})
	if sent := s.port().sent; len(sent) != 1 || string(sent[0]) != "b" {
		t.Errorf("sent %q", sent)
	}
	if len(s.a.left) > 0 || !slices.Equal(s.b.left, []uint64{1 << 63}) {
		t.Errorf("a heard of %v, and b of %v", s.a.left, s.b.left)
	}
}

func TestPacketsLeaveWhenForecast(t *testing.T) {
	s := newScript(t, onRadio)
	s.tell(up)
	const count, size = 58, 250 // more than an hour allows
	each := s.first().Spec.Channel.Airtime(size)
	start, forecast := s.now, s.first().Radio.Forecast(s.now, Sends{Count: count, Airtime: each})
	for n := range count {
		s.Enqueue(s.now, s.first(), s.a, radio.Packet{Data: make([]byte, size), Class: airtime.Message})
		for s.pass(0); len(s.port().sent) == n; {
			s.pass(time.Second)
		}
		if waited := s.now.Sub(start); (waited - forecast.Wait(n)).Abs() > time.Minute {
			t.Fatalf("packet %d left after %v, not %v", n, waited, forecast.Wait(n))
		}
		s.pass(each)
		s.tell(port.Event{Kind: port.Sent})
	}
	if s.now.Sub(start) < time.Hour {
		t.Errorf("all had left after %v, so the budget was not tested", s.now.Sub(start))
	}
}

func TestAnyKindMayReportSignal(t *testing.T) {
	s := newScript(t, toHub)
	s.tell(up)
	s.tell(port.Event{Kind: port.Report, Report: &port.Readings{}})
	s.tell(port.Event{Kind: port.Frame, Data: []byte("a"), Signal: &port.Signal{RSSI: -90}})
	if signal := s.first().describe(s.now).Signal; signal == nil || signal.RSSI != -90 {
		t.Errorf("the signal is %v", signal)
	}
}

func TestAnUnknownKindIsNotOpened(t *testing.T) {
	s := newScript(t, nil)
	s.SetPorts(s.now, []settings.Port{{Name: "loft", Kind: "pigeon", Address: "hub:4242"}})
	if len(s.ports) > 0 || !strings.Contains(s.faults(), `no kind of interface called "pigeon"`) {
		t.Errorf("opened %d ports, with the faults %q", len(s.ports), s.faults())
	}
}

func TestOnlyAnUnansweredQuestionEndsAConnection(t *testing.T) {
	s := newScript(t, toHub)
	s.tell(up)
	s.Transmit(s.now, s.first(), []byte("announce"), Packet{Fate: reticulum.Ours})
	s.pass(time.Hour)
	s.Transmit(s.now, s.first(), []byte("answered"), question)
	s.pass(50 * time.Second)
	s.tell(port.Event{Kind: port.Frame, Data: []byte("a")})
	s.Transmit(s.now, s.first(), []byte("our answer to a keepalive"), question)
	s.pass(time.Hour)
	if len(s.ports) != 1 {
		t.Fatal("a quiet connection was redialled")
	}
	for n, patience := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute, 4 * time.Minute} {
		s.Transmit(s.now, s.first(), []byte("unanswered"), question)
		s.pass(patience - time.Second)
		early := len(s.ports) > n+1
		s.pass(time.Second)
		if early || !s.ports[n].closed || len(s.ports) != n+2 || !strings.Contains(s.faults(), "has not answered") {
			t.Fatalf("after %v there are %d ports, and the faults %q", patience, len(s.ports), s.faults())
		}
		s.tell(up)
	}
}

func TestAHubThatHangsUpAtOnceIsNamed(t *testing.T) {
	s := newScript(t, toHub)
	for range 10 {
		s.tell(up)
		s.tell(port.Event{Kind: port.Down, Problem: "closed by the other end"})
		s.pass(5 * time.Second)
	}
	if !strings.Contains(s.faults(), "shut this address out") {
		t.Errorf("the faults are %q", s.faults())
	}
	if spent := s.visits(s.now, "hub:4242").Short; spent > 0 {
		t.Errorf("%d of its hang-ups are held against us", spent)
	}
}

// A stock hub bans at the sixth connection of under 20 s.
func TestARestartLoopEarnsNoBan(t *testing.T) {
	for _, clean := range []bool{true, false} {
		for _, life := range []time.Duration{time.Second, 15 * time.Second, 40 * time.Second, 10 * time.Minute} {
			s := newScript(t, toHub)
			short, connections := 0, 0
			for range 20 {
				var since time.Time
				for end := s.now.Add(life); s.now.Before(end); s.pass(min(life, 5*time.Second)) {
					if since.IsZero() && s.first().port != nil {
						since = s.now
						connections++
						s.tell(up)
					}
				}
				if clean {
					check(t, s.engine.Close(s.now))
					s.ClosePorts(s.now, func(wait time.Duration) { s.now = s.now.Add(wait) })
				}
				if !since.IsZero() && s.now.Sub(since) < 20*time.Second {
					short++
				}
				s.start()
			}
			if short > 5 || (clean || life > 20*time.Second) && connections < 20 {
				t.Errorf("with a life of %v (clean end: %v), %d of %d connections were short", life, clean, short, connections)
			}
		}
	}
}

func TestANodeThatDiesWheneverItConnectsEarnsNoBan(t *testing.T) {
	s := newScript(t, toHub)
	var short []time.Time
	for len(short) < 12 {
		for s.first().port == nil {
			s.pass(10 * time.Second)
		}
		s.tell(up)
		s.pass(time.Second)
		if n := len(short); n > 0 && n%5 == 0 && s.now.Sub(short[n-1]) < 12*time.Hour {
			t.Fatalf("connection %d came %v after the last", n+1, s.now.Sub(short[n-1]))
		}
		short = append(short, s.now)
		s.start()
		if len(short) == 5 && !strings.Contains(s.faults(), "config set connect again") {
			t.Errorf("the faults are %q", s.faults())
		}
	}
}

func TestTheUserMayDialAHubThatIsHeldBack(t *testing.T) {
	s := newScript(t, toHub)
	for range allVisits {
		s.CountVisit(s.now, "hub:4242")
	}
	s.start()
	if !strings.Contains(s.log.String(), "config set connect again") {
		t.Errorf("the log does not say why nothing is dialled: %s", &s.log)
	}
	for _, key := range []string{"name", "connect"} {
		s.DialNow(s.now, key)
		s.pass(0)
		if dialled := s.first().port != nil; dialled != (key == "connect") {
			t.Errorf("after setting %s, dialled is %t", key, dialled)
		}
	}
}

func TestChangingAConnectionAgainAndAgainEarnsNoBan(t *testing.T) {
	s := newScript(t, toHub)
	short := 0
	for n := range 20 {
		s.tell(up)
		old, spec := s.port(), s.specs[0]
		spec.Reticulum.Passphrase = strings.Repeat("x", n+1)
		s.pass(time.Second)
		s.SetPorts(s.now, []settings.Port{spec})
		if old.closed {
			short++
		}
		if s.port() == old {
			t.Fatalf("change %d was not dialled: %s", n, s.faults())
		}
	}
	s.pass(shortVisit)
	if short > 5 || slices.ContainsFunc(s.ports[:20], func(p *fakePort) bool { return !p.closed }) {
		t.Errorf("%d connections were short, or one was left open", short)
	}
}
