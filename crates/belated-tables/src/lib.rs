//! Tables of forecasts in, combined forecasts out.
