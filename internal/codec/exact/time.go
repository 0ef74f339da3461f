package exact

import "time"

// A zone is written as one of these codes, or as zoneListed plus its index in the
// message. The first use of an index is followed by the zone's rules, as a nested
// message.
const (
	zoneNil = iota
	zoneUTC
	zoneLocal
	zoneListed
)

// zoneRules has the fields of a time.Location, but is encoded as an ordinary
// struct.
type zoneRules time.Location

// time writes t without its monotonic clock reading, which has meaning only in
// this process.
func (e *encoder) time(t time.Time) {
	order.PutUint64(e.next(8), uint64(t.Unix()))
	e.number(uint64(t.Nanosecond()))
	e.zone(t.Location())
}

func (d *decoder) time() time.Time {
	seconds, nanos, zone := int64(order.Uint64(d.take(8))), d.below(1e9), d.zone()
	if zone == nil {
		corrupt("a time in it has no zone")
	}
	return time.Unix(seconds, int64(nanos)).In(zone)
}

func (e *encoder) zone(zone *time.Location) {
	switch zone {
	case nil:
		e.number(zoneNil)
	case time.UTC:
		e.number(zoneUTC)
	case time.Local:
		e.number(zoneLocal)
	default:
		if i, ok := e.zones[zone]; ok {
			e.number(uint64(zoneListed + i))
			return
		}
		if e.zones == nil {
			e.zones = map[*time.Location]int{}
		}
		e.number(uint64(zoneListed + len(e.zones)))
		e.zones[zone] = len(e.zones)
		var rules Buffer
		defer rules.Release()
		if err := Encode(&rules, (*zoneRules)(zone)); err != nil {
			fail(err)
		}
		e.number(uint64(rules.n))
		e.Add(rules.Bytes())
	}
}

func (d *decoder) zone() *time.Location {
	switch code := d.below(zoneListed + len(d.zones) + 1); code {
	case zoneNil:
		return nil
	case zoneUTC:
		return time.UTC
	case zoneLocal:
		return time.Local
	case zoneListed + len(d.zones):
		rules := new(zoneRules)
		if err := Decode(d.take(d.number()), rules); err != nil {
			fail(err)
		}
		d.zones = append(d.zones, (*time.Location)(rules))
		return (*time.Location)(rules)
	default:
		return d.zones[code-zoneListed]
	}
}
