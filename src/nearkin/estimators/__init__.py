"""The scikit-learn classes. They check arguments and hold fitted state; the layers below do the work."""
