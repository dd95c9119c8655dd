# Labs play real companies by their values, before three juries. These are the settings' defaults, so it sets none.
{}
