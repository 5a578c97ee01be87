package records

// HoldOnePage lets small files stand in for those that outgrow the pool.
func (p *Pool) HoldOnePage() { p.mostHeld = 0 }
