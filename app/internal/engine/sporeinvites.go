package engine

import (
	"slices"
	"strings"
	"time"

	"roost/app/api"
	"roost/proto/spore"
)

func init() {
	reads(api.MyInvite, onSpore((*sporeSide).invite))
	writes(api.AcceptInvite, onSpore((*sporeSide).accept))
}

func (s *sporeSide) invite(time.Time, api.None) (api.Invite, error) {
	return api.Invite{Invite: s.node.Invite().String(), Fingerprint: s.node.Fingerprint(s.node.Address())}, nil
}

func (s *sporeSide) accept(now time.Time, given api.Invite) (api.Target, error) {
	if strings.Contains(strings.ToLower(strings.Join(strings.Fields(given.Invite), "")), "spore-group:") {
		return s.acceptTopic(now, given)
	}
	invite, err := spore.ParseInvite(given.Invite)
	if err != nil {
		return api.Target{}, misuse("that is no invite: %v", err)
	}
	p, _ := s.node.Peer(invite.Address)
	if err := s.setPetname(invite.Address, p.Petname); err != nil {
		return api.Target{}, err
	}
	if name, err := checkName("name", invite.Name); p.Petname == "" && err == nil && s.isFree(name) {
		_ = s.setPetname(invite.Address, name) // it keeps the name that it announces
	}
	s.conversationWith(peerTarget(invite.Address))
	target := api.Target{Target: s.shown(peerTarget(invite.Address))}
	var bridges []string
	for _, bridge := range invite.Bridges {
		if address, ok := strings.CutPrefix(bridge, "tcp:"); ok && !slices.Contains(s.settings.Spore.Connect, address) {
			bridges = append(bridges, address)
		}
	}
	if len(bridges) == 0 {
		return target, nil
	}
	if !given.Confirmed {
		return target, confirm("%s is now a contact. The invite also asks you to dial %s, which would learn your network address",
			target.Target, strings.Join(bridges, " and "))
	}
	all := strings.Join(slices.Concat(s.Saved.Spore.Connect, s.settings.Spore.Connect, bridges), " ")
	_, err = s.configure(now, api.Changes{Set: map[string]string{"spore.connect": strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(all))), ",")}})
	return target, err
}

// isFree reports whether a name, which an invite's author chose, looks like none that the user knows.
func (s *sporeSide) isFree(name string) bool {
	look := skeleton(name)
	return look != skeleton(s.ownName) && !strings.Contains(name, "~") &&
		!slices.ContainsFunc(s.node.Peers(), func(p spore.Peer) bool { return p.Petname != "" && skeleton(p.Petname) == look })
}

func (s *sporeSide) acceptTopic(now time.Time, given api.Invite) (api.Target, error) {
	invite, err := spore.ParseTopicInvite(given.Invite)
	if err != nil {
		return api.Target{}, misuse("that is no invite: %v", err)
	}
	name, err := parseTopic(topicTarget(invite.Name))
	if err != nil {
		return api.Target{}, err
	}
	return api.Target{Target: topicTarget(name)}, s.setKey(now, name, &invite.Key, given.Confirmed)
}
