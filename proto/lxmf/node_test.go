package lxmf

import (
	"testing"
	"time"

	"roost/proto/reticulum"
)

// awayWithNode has alice go away and leave a node, which lists no mail and hangs up on every upload.
func awayWithNode(t *testing.T, profile Profile) (r *rig, fetches, uploads *int) {
	r, fetches, uploads = newRig(t, Settings{Visible: true}), new(int), new(int)
	r.announceAlice(profile)
	r.far.Unserve(r.alice.Address(DeliveryName))
	r.remember(r.alice.Address(DeliveryName))
	r.net.DropPath(r.alice.Address(DeliveryName))
	r.BecomeKnown()
	r.beNode()
	r.onFar = func(event reticulum.Event) {
		switch e := event.(type) {
		case reticulum.Identified:
			*fetches++
			r.Handle(r.now, reticulum.Responded{Link: r.node.link, Data: pack([]any{})})
		case reticulum.Received:
			*uploads++
			r.far.CloseLink(r.now, e.Link)
		}
	}
	r.run(time.Minute)
	return r, fetches, uploads
}

func TestAnUploadThatKeepsFailingHoldsUpNoFetch(t *testing.T) {
	r, fetches, uploads := awayWithNode(t, Profile{})
	r.postToAlice(1, 10)
	r.run(3 * time.Hour)
	*fetches, *uploads = 0, 0
	r.run(6 * time.Hour)
	if *fetches < 4 || *uploads < 4 || *uploads > 12 {
		t.Errorf("in six hours there were %d fetches and %d uploads", *fetches, *uploads)
	}
	*fetches = 0
	if err := r.Fetch(r.now); err != nil {
		t.Fatal(err)
	}
	r.run(time.Second)
	if *fetches != 1 {
		t.Errorf("asking brought %d fetches", *fetches)
	}
}

func TestCancellingALetterWhileItsStampIsMadeEndsNoFetching(t *testing.T) {
	r, fetches, _ := awayWithNode(t, Profile{StampCost: 1})
	offload := r.config.Offload
	r.config.Offload = func(work func(), done func(time.Time)) {
		offload(work, func(now time.Time) {
			r.Cancel(now, 1)
			done(now)
		})
	}
	r.postToAlice(1, 10)
	r.run(time.Hour)
	*fetches = 0
	r.run(time.Hour)
	if *fetches == 0 {
		t.Error("the node is no longer asked for mail")
	}
}
