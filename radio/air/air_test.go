package air

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"roost/radio"
)

var (
	epoch = time.Unix(1_000_000, 0)
	sf9   = radio.Modem{Frequency: 868_200_000, Bandwidth: 125_000, SF: 9, CR: 5}
)

func channel(seed uint64, loss float64, radios int) *Air {
	a := New(seed, loss)
	for range radios {
		a.Add(sf9)
	}
	return a
}

// settle runs until the channel is quiet, and sorts the events by kind.
func settle(a *Air) map[Kind][]Event {
	events := map[Kind][]Event{}
	for !a.Wake().IsZero() {
		for _, e := range a.Advance(a.Wake()) {
			events[e.Kind] = append(events[e.Kind], e)
		}
	}
	return events
}

func filled(size int, b byte) []byte { return bytes.Repeat([]byte{b}, size) }

func TestAPacketArrivesAfterCarrierSenseAndItsAirtime(t *testing.T) {
	for _, size := range []int{1, 254, 255, 483, 508} {
		a := channel(1, 0, 2)
		a.Transmit(epoch, 0, filled(size, 7))
		events := settle(a)
		frames, got := events[FrameSent], events[Received]
		if len(frames) != radio.Frames(size) || len(got) != 1 || got[0].Radio != 1 || !bytes.Equal(got[0].Data, filled(size, 7)) {
			t.Fatalf("%d bytes: %+v", size, events)
		}
		if wait := frames[0].At.Sub(epoch); wait < 2*49*time.Millisecond || wait > 16*49*time.Millisecond {
			t.Errorf("%d bytes waited %v", size, wait)
		}
		if took := events[Sent][0].At.Sub(frames[0].At); took != sf9.Airtime(size) {
			t.Errorf("%d bytes took %v", size, took)
		}
	}
}

func TestWhoHearsWhom(t *testing.T) {
	a := channel(1, 0, 6)
	a.SetHears(1, 0, false)
	a.PowerOff(2)
	a.Tune(3, radio.Modem{Frequency: sf9.Frequency, Bandwidth: 125_000, SF: 8, CR: 5})
	a.Tune(4, radio.Modem{Frequency: 867_200_000, Bandwidth: 125_000, SF: 9, CR: 5})
	a.Transmit(epoch, 0, filled(20, 1))
	if got := settle(a)[Received]; len(got) != 1 || got[0].Radio != 5 {
		t.Errorf("received: %+v", got)
	}
}

// Two radios draw from 15 slots, so they collide one time in 15, and then
// neither hears the other. Hidden from each other they always collide.
func TestCollisions(t *testing.T) {
	collisions := 0
	for seed := range uint64(1500) {
		for _, hidden := range []bool{false, true} {
			a := channel(seed, 0, 3)
			a.SetHears(0, 1, !hidden)
			a.Transmit(epoch, 0, filled(200, 1))
			a.Transmit(epoch, 1, filled(200, 2))
			switch got := len(settle(a)[Received]); {
			case got == 0 && !hidden:
				collisions++
			case hidden && got != 0, !hidden && got != 4:
				t.Fatalf("seed %d, hidden %v: %d receptions", seed, hidden, got)
			}
		}
	}
	if collisions < 70 || collisions > 130 {
		t.Errorf("%d collisions in 1500, want about 100", collisions)
	}
}

func TestLossIsByFrameAndOrphanHalvesSometimesJoin(t *testing.T) {
	a := channel(1, 0.2, 2)
	whole, mixed := 0, 0
	for i := range 5000 {
		packet := filled(400, byte(i))
		a.Transmit(epoch.Add(time.Duration(i)*time.Minute), 0, packet)
		for _, e := range settle(a)[Received] {
			if bytes.Equal(e.Data, packet) {
				whole++
			} else {
				mixed++
			}
		}
	}
	if whole < 3000 || whole > 3300 || mixed < 50 || mixed > 150 {
		t.Errorf("%d whole and %d mixed of 5000, want about 63 %% and 2 %%", whole, mixed)
	}
}

func TestOverflowIsSilentAndSpoilsTheNextPacket(t *testing.T) {
	a := channel(1, 0, 2)
	a.Transmit(epoch, 0, filled(509, 9))
	for range 14 {
		a.Transmit(epoch, 0, filled(500, 1))
	}
	events := settle(a)
	if len(events[Received]) != 12 {
		t.Fatalf("%d of 14 arrived, want the 12 that fit", len(events[Received]))
	}
	if took := events[Sent][11].At.Sub(events[FrameSent][0].At); took != 12*sf9.Airtime(500) {
		t.Errorf("the queue took %v, so it did not go in one turn", took)
	}
	a.Transmit(epoch.Add(time.Hour), 0, filled(10, 2))
	if got := settle(a)[Received][0].Data; !bytes.Equal(got, append(filled(144, 1), filled(10, 2)...)) {
		t.Errorf("the next packet arrived as %x", got)
	}
}

func TestARebootCutsTheFrameAndEmptiesTheQueue(t *testing.T) {
	a := channel(1, 0, 2)
	a.Transmit(epoch, 0, filled(400, 1))
	a.Transmit(epoch, 0, filled(20, 2))
	now := a.Wake()
	a.Advance(now)
	a.PowerOff(0)
	a.PowerOn(0)
	a.Transmit(now, 0, filled(20, 3))
	if events := settle(a); len(events[Sent]) != 1 || len(events[Received]) != 1 || events[Received][0].Data[0] != 3 {
		t.Errorf("%+v", events)
	}
}

func TestASeedReplays(t *testing.T) {
	run := func(seed uint64) map[Kind][]Event {
		a := channel(seed, 0.1, 5)
		for i := range 50 {
			a.Transmit(epoch.Add(time.Duration(i)*time.Second), i%5, filled(10*i+1, byte(i)))
		}
		return settle(a)
	}
	if first := run(1); !reflect.DeepEqual(first, run(1)) || reflect.DeepEqual(first, run(2)) {
		t.Error("the seed does not decide the run")
	}
}

// Each radio sends 36 packets of a second an hour: all of a 1 % budget.
func BenchmarkThirtyRadiosThirtyDays(b *testing.B) {
	packet := filled(190, 1)
	for b.Loop() {
		a := channel(1, 0.1, 30)
		for i := range 30 * 36 * 24 * 30 {
			now := epoch.Add(time.Duration(i) * time.Hour / (30 * 36))
			a.Transmit(now, i%30, packet)
			a.Advance(now)
		}
	}
}
